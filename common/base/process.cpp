#include "common/base/process.hpp"

#include <fcntl.h>
#include <malloc.h>
#include <poll.h>
#include <pwd.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <fstream>

#include "common/base/error.hpp"

namespace tbhub {
namespace {

constexpr int kSharedDescriptor = 3;

template <class Key, class Lookup>
std::optional<Account> look_up_account(Key key, Lookup lookup) {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 16384> buffer{};
  if (lookup(key, &entry, buffer.data(), buffer.size(), &found) != 0 || found == nullptr) return std::nullopt;
  return Account{entry.pw_uid, entry.pw_gid, entry.pw_dir};
}

std::vector<char*> pointers_to(Strings& texts) {
  std::vector<char*> pointers;
  for (std::string& text : texts) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

/// Runs between fork and exec, where only system calls are safe. Returns only on failure.
void exec_child(const Command& command, int null, char** arguments, char** variables) {
  const int output = command.output >= 0 ? command.output : null;
  const int errors = command.errors >= 0 ? command.errors : output;
  const int shared = command.shared >= 0 ? command.shared : null;
  if (setsid() < 0 || dup2(command.input >= 0 ? command.input : null, 0) < 0 || dup2(output, 1) < 0 ||
      dup2(errors, 2) < 0 || dup2(shared, kSharedDescriptor) < 0 ||
      fcntl(kSharedDescriptor, F_SETFD, 0) < 0 || chdir(command.directory.c_str()) != 0) {
    return;
  }
  // Asio's sockets are not marked close-on-exec.
  closefrom(kSharedDescriptor + 1);
  if (const auto& account = command.account) {
    if (syscall(SYS_setgroups, 0, nullptr) != 0 || syscall(SYS_setgid, account->gid) != 0 ||
        syscall(SYS_setuid, account->uid) != 0) {
      return;
    }
  }
  if (command.prepare && !command.prepare()) return;
  if (command.orphan_signal != 0) prctl(PR_SET_PDEATHSIG, command.orphan_signal);
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
  execve(command.program.empty() ? arguments[0] : command.program.c_str(), arguments, variables);
}

sigset_t stop_signals() {
  sigset_t signals;
  sigemptyset(&signals);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&signals, number);
  struct sigaction hangup{};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaddset(&signals, SIGHUP);  // respects nohup
  return signals;
}

timespec to_timespec(Duration duration) {
  return {.tv_sec = duration / 1s, .tv_nsec = std::chrono::nanoseconds(duration % 1s).count()};
}

}  // namespace

std::string environment(const std::string& name) {
  const char* value = secure_getenv(name.c_str());
  return value == nullptr ? "" : value;
}

Strings whole_environment() {
  Strings variables;
  for (char** variable = environ; *variable != nullptr; ++variable) variables.emplace_back(*variable);
  return variables;
}

Path beside_program(const Path& relative) {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path() / relative;
}

Path find_program(const std::string& name) {
  const auto runnable = [](const Path& path) {
    return access(path.c_str(), X_OK) == 0 && !std::filesystem::is_directory(path);
  };
  if (name.find('/') != std::string::npos) return runnable(name) ? std::filesystem::absolute(name) : Path();
  const std::string folders = environment("PATH");
  for (const std::string_view folder : split(folders, ':')) {
    if (runnable(Path(folder) / name)) return std::filesystem::absolute(Path(folder) / name);
  }
  return {};
}

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

void lower_thread_priority() {
  constexpr int kNiceness = 10;
  setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kNiceness);
}

std::size_t usable_cores() {
  cpu_set_t allowed;
  std::int64_t cores =
      sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : CPU_SETSIZE;
  std::string group;
  for (std::ifstream groups("/proc/self/cgroup"); std::getline(groups, group) && !group.starts_with("0::");)
    continue;
  for (Path folder = group.starts_with("0::/") ? group.substr(4) : "";; folder = folder.parent_path()) {
    std::int64_t quota = 0;
    std::int64_t period = 0;
    if (std::ifstream("/sys/fs/cgroup" / folder / "cpu.max") >> quota >> period && period > 0)
      cores = std::min(cores, (quota + period - 1) / period);
    if (folder.empty()) return static_cast<std::size_t>(cores);
  }
}

std::optional<Account> find_account(const std::string& name) {
  return look_up_account(name.c_str(), getpwnam_r);
}
std::optional<Account> find_account(uid_t uid) { return look_up_account(uid, getpwuid_r); }

Process Process::spawn(const Command& command) {
  Strings arguments = command.arguments;
  Strings variables = command.environment.value_or(Strings());
  std::vector<char*> argument_pointers = pointers_to(arguments);
  std::vector<char*> variable_pointers = pointers_to(variables);
  const std::string failure = fmt::format("cannot run {}\n", arguments.at(0));
  const Fd null = open_file("/dev/null", O_RDWR);
  const pid_t pid = fork();
  if (pid < 0) throw_errno("cannot start " + arguments[0]);
  if (pid == 0) {
    exec_child(command, null.get(), argument_pointers.data(),
               command.environment ? variable_pointers.data() : environ);
    [[maybe_unused]] const ssize_t written = write(2, failure.data(), failure.size());
    _exit(127);
  }
  std::optional<Process> child = attach(pid);
  if (!child) throw_errno("cannot watch " + arguments[0]);
  return std::move(*child);
}

std::optional<Process> Process::attach(pid_t pid) {
  Fd descriptor(static_cast<int>(syscall(SYS_pidfd_open, pid, 0)));
  if (!descriptor) return std::nullopt;
  return Process(pid, std::move(descriptor));
}

void Process::signal(int number) const {
  syscall(SYS_pidfd_send_signal, descriptor_.get(), number, nullptr, 0);
}

bool Process::wait_for_exit(Duration limit) const {
  pollfd watched{.fd = descriptor_.get(), .events = POLLIN};
  const timespec timeout = to_timespec(limit);
  return ppoll(&watched, 1, &timeout, nullptr) > 0;
}

std::optional<int> Process::reap() const {
  siginfo_t info{};
  if (waitid(P_PIDFD, static_cast<id_t>(descriptor_.get()), &info, WEXITED | WNOHANG) != 0 ||
      info.si_pid == 0) {
    return std::nullopt;
  }
  return info.si_code == CLD_EXITED ? info.si_status : kSignalCodes + info.si_status;
}

void prepare_service() {
  sigset_t blocked = stop_signals();
  sigaddset(&blocked, SIGPIPE);
  sigaddset(&blocked, SIGHUP);  // a blocked one is delivered even under nohup
  pthread_sigmask(SIG_BLOCK, &blocked, nullptr);

  rlimit files{};
  getrlimit(RLIMIT_NOFILE, &files);
  files.rlim_cur = files.rlim_max;
  setrlimit(RLIMIT_NOFILE, &files);

  // With a fixed threshold, large buffers go back to the system when they are freed.
  mallopt(M_MMAP_THRESHOLD, 2 * kMiB);  // NOLINT(concurrency-mt-unsafe): there is one thread so far
}

bool wait_for_stop_signal(Duration limit) {
  const sigset_t signals = stop_signals();
  const timespec timeout = to_timespec(limit);
  return sigtimedwait(&signals, nullptr, &timeout) > 0;
}

void wait_for_stop_signal(const std::function<void()>& reload) {
  sigset_t signals = stop_signals();
  if (reload) sigaddset(&signals, SIGHUP);
  for (int number = 0; sigwait(&signals, &number) == 0 && number == SIGHUP && reload;) reload();
}

std::string output_of(Command command, Duration limit) {
  const Fd output = memory_file("");
  const Fd errors = memory_file("");
  command.output = output.get();
  command.errors = errors.get();
  command.orphan_signal = SIGKILL;
  const Process process = Process::spawn(command);
  const bool has_ended = process.wait_for_exit(limit);
  if (!has_ended) process.signal(SIGKILL);
  const bool has_failed = !process.wait_for_exit(1s) || process.reap() != 0;
  std::string printed = read_at(output, 0, kMiB);
  if (!has_failed) return printed;
  const std::string complaint = read_at(errors, 0, kMiB);
  const std::string_view text = trim(trim(complaint).empty() ? printed : complaint);
  throw Error(Code::FailedPrecondition, "{} {}", command.arguments.front(),
              has_ended ? fmt::format("failed: {}", text.substr(text.rfind('\n') + 1))
                        : "took over " + format_duration(limit));
}

}  // namespace tbhub
