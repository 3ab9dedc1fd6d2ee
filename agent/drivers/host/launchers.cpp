// Boards as plain processes with no limits. They run as the agent's own user, unless that is root.

#include <fcntl.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <map>
#include <mutex>

#include "agent/board/launcher/channel.hpp"
#include "agent/drivers/host/board_user.hpp"
#include "agent/drivers/host/processes.hpp"
#include "agent/drivers/driver.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kKillLimit = 10s;

Strings board_environment(const protocol::AllocationSpec& spec, const Path& temporary) {
  Strings variables = inherited_environment();
  variables.insert(variables.end(), {"OPENBLAS_NUM_THREADS=1", "PYTHONUTF8=1"});
  return merged_environment(variables, spec.environment,
                            {"TMPDIR=" + temporary.string(), "CUDA_VISIBLE_DEVICES="});
}

class ProcessRuntime final : public Driver {
 public:
  ProcessRuntime(RuntimeOwner owner, Path python) : owner_(std::move(owner)), python_(std::move(python)) {
    find_launchers();
  }

  void prepare(const protocol::AllocationSpec& spec, const Progress& progress,
               const std::stop_token& /*stop*/) override {
    if (spec.image != protocol::kDefaultImage) {
      progress(fmt::format("This agent runs {}, not the image {}", python_.string(), spec.image));
    }
    if (!spec.mounts.empty()) progress("This agent runs no containers, so it makes no bind mounts");
  }

  void start(const protocol::AllocationSpec& spec) override {
    remove(spec.id);
    const AllocationFolder folder{owner_.allocations / spec.id};
    const Path temporary = folder.root / "tmp";
    // An earlier try may have given it away.
    std::filesystem::remove_all(temporary);
    make_private_directory(temporary);
    if (mkfifo(pipe_of(spec.id).c_str(), 0600) != 0 && errno != EEXIST) throw_errno("cannot make a pipe");
    // The board holds a reading end too, so its writes do not fail while no agent runs.
    const Fd writing_end = open_file(pipe_of(spec.id), O_RDWR);
    Fd output = open_output(spec.id);
    Command command{.arguments = {python_, folder.control() / kLauncherName, folder.control(), folder.logs()},
                    .environment = board_environment(spec, temporary),
                    .directory = temporary,
                    .output = writing_end.get()};
    // TensorBoard opens whichever files a projector's config names.
    if (geteuid() == 0 && !spec.account.is_agents_own) {
      command.environment = merged_environment(*command.environment, {}, {"HOME=" + temporary.string()});
      command.prepare = PrivilegeDrop({folder.control(), folder.logs(), python_.parent_path().parent_path(),
                                  canonical(python_).parent_path().parent_path()},
                                 temporary);
    }
    Process process = Process::spawn(command);
    const std::lock_guard lock(mutex_);
    launchers_[spec.id] = std::make_shared<Launcher>(Launcher{std::move(process), std::move(output)});
  }

  std::optional<Ending> follow(const std::string& id, Time /*since*/, const Output& output,
                               const std::stop_token& stop) override {
    const std::shared_ptr<const Launcher> launcher = find(id);
    if (!launcher) return Ending{};
    const Fd stopped(eventfd(0, EFD_CLOEXEC));
    const std::stop_callback on_stop(stop, [&stopped] { eventfd_write(stopped.get(), 1); });
    std::array<pollfd, 3> watched{{{launcher->output.get(), POLLIN},
                                   {launcher->process.descriptor().get(), POLLIN},
                                   {stopped.get(), POLLIN}}};
    LineSplitter lines(kMaxOutputLineBytes);
    std::array<char, 65536> buffer{};
    while (!stop.stop_requested()) {
      poll(watched.data(), watched.size(), -1);
      const ssize_t count = read(launcher->output.get(), buffer.data(), buffer.size());
      if (count == 0) watched[0].fd = -1;
      for (const std::string& line :
           lines.feed({buffer.data(), static_cast<std::size_t>(std::max<ssize_t>(count, 0))}))
        output(now(), line);
      if (watched[1].revents == 0) continue;
      if (!lines.rest().empty()) output(now(), lines.rest());
      return Ending{.code = launcher->process.reap()};
    }
    return std::nullopt;
  }

  void remove(const std::string& id) override {
    const std::shared_ptr<const Launcher> launcher = find(id);
    if (!launcher) return;
    launcher->process.signal(SIGKILL);
    if (!launcher->process.wait_for_exit(kKillLimit))
      throw Error(Code::Unavailable, "the board's process does not die");
    std::ignore = launcher->process.reap();
    const std::lock_guard lock(mutex_);
    launchers_.erase(id);
  }

  protocol::Usage usage(const std::string& id) override {
    const std::shared_ptr<const Launcher> launcher = find(id);
    return launcher ? usage_of_session(launcher->process.id()) : protocol::Usage();
  }

  Strings list() override {
    const std::lock_guard lock(mutex_);
    Strings ids;
    for (const auto& entry : launchers_) ids.push_back(entry.first);
    return ids;
  }

 private:
  struct Launcher {
    Process process;
    Fd output;
  };

  [[nodiscard]] Path pipe_of(const std::string& id) const { return owner_.allocations / id / "output"; }
  [[nodiscard]] Fd open_output(const std::string& id) const {
    return Fd(open(pipe_of(id).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
  }

  std::shared_ptr<const Launcher> find(const std::string& id) {
    const std::lock_guard lock(mutex_);
    const auto found = launchers_.find(id);
    return found == launchers_.end() ? nullptr : found->second;
  }

  /// The command line is a launcher's label. Unlike a PID file, it is there from the first instant.
  void find_launchers() {
    for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
      const std::optional<std::int64_t> pid = parse_integer(entry.path().filename().string());
      std::optional<Process> process = pid ? Process::attach(static_cast<pid_t>(*pid)) : std::nullopt;
      if (!process) continue;
      const std::string id = allocation_of(entry.path(), static_cast<pid_t>(*pid));
      if (!id.empty())
        launchers_[id] = std::make_shared<Launcher>(Launcher{std::move(*process), open_output(id)});
    }
  }

  [[nodiscard]] std::string allocation_of(const Path& proc_folder, pid_t pid) const {
    struct stat status{};
    if (stat(proc_folder.c_str(), &status) != 0 || getsid(pid) != pid) return "";
    if (status.st_uid != geteuid() && status.st_uid != process_board_id(pid)) return "";
    std::string command;
    try {
      command = read_file(proc_folder / "cmdline");
    } catch (const std::system_error&) {
      return "";  // it has just ended
    }
    const std::vector<std::string_view> arguments = split(command, '\0');
    if (arguments.size() < 4) return "";
    const AllocationFolder folder{Path(arguments.back()).parent_path()};
    const bool ours = folder.root.parent_path() == owner_.allocations &&
                      arguments[arguments.size() - 3] == folder.control() / kLauncherName;
    return ours ? folder.root.filename().string() : "";
  }

  RuntimeOwner owner_;
  Path python_;
  std::mutex mutex_;
  std::map<std::string, std::shared_ptr<const Launcher>> launchers_;
};

}  // namespace

std::unique_ptr<Driver> make_process_runtime(RuntimeOwner owner, const std::string& python) {
  Path program = find_python(python);
  log::debug("boards run in {}", program.string());
  return std::make_unique<ProcessRuntime>(std::move(owner), std::move(program));
}

}  // namespace tbhub::agent
