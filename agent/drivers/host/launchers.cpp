#include "agent/drivers/host/launchers.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "agent/drivers/host/board_user.hpp"
#include "agent/drivers/host/processes.hpp"
#include "common/base/error.hpp"
#include "common/base/stop_descriptor.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kKillTimeout = 10s;

}  // namespace

std::optional<int> Launchers::Launcher::kill_group_and_reap() const {
  // The group is killed only once, because its number may be another's after the leader has been reaped.
  if (!is_group_killed.exchange(true)) kill(-process.id(), SIGKILL);
  return process.reap();
}

Launchers::Launchers(Path boards_folder) : boards_folder_(std::move(boards_folder)) {
  std::vector<std::pair<std::string, Process>> descendants;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const std::optional<std::int64_t> pid = parse_integer(entry.path().filename().string());
    std::optional<Process> process = pid ? Process::attach(static_cast<pid_t>(*pid)) : std::nullopt;
    const pid_t leader = process ? getsid(process->id()) : -1;
    const std::string id = leader > 0 ? board_of(entry.path(), leader) : "";
    if (id.empty()) continue;
    if (leader == process->id()) {
      launchers_[id] = std::make_shared<Launcher>(std::move(*process), open_output(id));
    } else {
      descendants.emplace_back(id, std::move(*process));
    }
  }
  // A leader that was killed while no agent ran leaves its forks behind, such as a sandbox's first process.
  for (const auto& [id, process] : descendants) {
    if (!launchers_.contains(id)) process.signal(SIGKILL);
  }
}

// A board is known by its command line. Unlike a PID file, that is there from the first instant.
std::string Launchers::board_of(const Path& proc_folder, pid_t leader) const {
  struct stat status{};
  if (stat(proc_folder.c_str(), &status) != 0) return "";
  if (status.st_uid != geteuid() && status.st_uid != process_board_uid(leader)) return "";
  std::string command;
  try {
    command = read_file(proc_folder / "cmdline");
  } catch (const std::system_error&) {
    return "";  // The process has just ended.
  }
  const std::vector<std::string_view> arguments = split(command, '\0');
  const auto is_launcher = [](std::string_view argument) {
    return Path(argument).filename() == kLauncherName;
  };
  for (const std::string_view argument : arguments) {
    const BoardFolder folder{Path(argument).parent_path()};
    if (folder.root.parent_path() == boards_folder_ && argument == folder.logs() &&
        contains(arguments, folder.control().string()) && std::ranges::any_of(arguments, is_launcher))
      return folder.root.filename();
  }
  return "";
}

void Launchers::start(const std::string& id, Command command) {
  if (mkfifo(pipe_of(id).c_str(), 0600) != 0 && errno != EEXIST) throw_errno("cannot make a pipe");
  // The board holds a reading end too, so its writes do not fail while no agent runs.
  const Fd writing_end = open_file(pipe_of(id), O_RDWR);
  Fd output = open_output(id);
  command.output = writing_end.get();
  Process process = Process::spawn(command);
  const Lock lock(mutex_);
  launchers_[id] = std::make_shared<Launcher>(std::move(process), std::move(output));
}

std::optional<Ending> Launchers::follow(const std::string& id, const Driver::Output& output,
                                        const std::stop_token& stop) {
  const std::shared_ptr<const Launcher> launcher = find(id);
  if (!launcher) return Ending{};
  const StopDescriptor stopped(stop);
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
    return Ending{.code = launcher->kill_group_and_reap()};
  }
  return std::nullopt;
}

void Launchers::remove(const std::string& id) {
  const std::shared_ptr<const Launcher> launcher = find(id);
  if (!launcher) return;
  launcher->process.signal(SIGKILL);
  if (!launcher->process.wait_for_exit(kKillTimeout))
    throw Error(Code::Unavailable, "the board's process does not die");
  std::ignore = launcher->kill_group_and_reap();
  const Lock lock(mutex_);
  launchers_.erase(id);
}

protocol::Usage Launchers::usage(const std::string& id) const {
  const std::shared_ptr<const Launcher> launcher = find(id);
  return launcher ? usage_of_session(launcher->process.id()) : protocol::Usage();
}

Strings Launchers::list() const {
  const Lock lock(mutex_);
  Strings ids;
  for (const auto& entry : launchers_) ids.push_back(entry.first);
  return ids;
}

Fd Launchers::open_output(const std::string& id) const {
  return Fd(open(pipe_of(id).c_str(), O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

std::shared_ptr<const Launchers::Launcher> Launchers::find(const std::string& id) const {
  const Lock lock(mutex_);
  const auto found = launchers_.find(id);
  return found == launchers_.end() ? nullptr : found->second;
}

}  // namespace tbhub::agent
