#include "agent/drivers/process/keepers.hpp"

#include <csignal>
#include <nlohmann/json.hpp>

#include "agent/drivers/host/processes.hpp"
#include "agent/drivers/process/keeper_output.hpp"
#include "common/base/embedded.hpp"
#include "common/base/error.hpp"

namespace tbhub::agent {

std::vector<EmbeddedFile> keeper_files();

namespace {

constexpr Duration kKeeperTimeout = 60s;
constexpr Duration kOutputInterval = 50ms;

}  // namespace

void Keepers::create(const Container& container) const {
  if (container.rank->command.empty())
    throw Error(Code::InvalidArgument, "agent {} runs no containers, so the job needs a command of its own",
                agent_id_);
  replace_file(folder_of(container.spec.id) / "keeper.py", keeper_files().front().content,
               Durability::Cached);
}

void Keepers::start(const Container& container) {
  const std::string& id = container.spec.id;
  const Path folder = folder_of(id);
  const Fd order = memory_file(dump_json(order_for(container)));
  const Fd errors = memory_file("");
  Process keeper = Process::spawn({.arguments = {python_, "-I", "-S", folder / "keeper.py", folder},
                                   .environment = inherited_environment(),
                                   .output = errors.get(),
                                   .shared = order.get()});
  for (const Time limit = now() + kKeeperTimeout; is_unstarted(id) && !keeper.wait_for_exit(1ms);) {
    if (now() > limit) keeper.signal(SIGKILL);
  }
  if (is_unstarted(id)) {
    std::ignore = keeper.reap();
    throw Error(Code::FailedPrecondition, "{} could not start it: {}", python_.string(),
                read_at(errors, 0, kKiB));
  }
  const Lock lock(mutex_);
  children_.insert_or_assign(id, std::move(keeper));
}

bool Keepers::is_unstarted(const std::string& id) const { return !is_symlink(folder_of(id) / "pid"); }

std::optional<Ending> Keepers::follow(const std::string& id, Time since, const Driver::Output& output,
                                      const std::stop_token& stop) const {
  const std::optional<Process> keeper = keeper_of(id);
  KeeperOutput printed(folder_of(id), since);
  for (bool has_ended = !keeper; !stop.stop_requested();) {
    if (printed.read(output)) continue;
    if (has_ended) return ending_of(id);
    has_ended = keeper && keeper->wait_for_exit(kOutputInterval);
  }
  return std::nullopt;
}

void Keepers::signal(const std::string& id, bool is_graceful) const {
  if (const std::optional<Process> keeper = keeper_of(id)) keeper->signal(is_graceful ? SIGTERM : SIGUSR1);
}

protocol::Usage Keepers::usage(const std::string& id) const {
  const std::optional<Process> keeper = keeper_of(id);
  return keeper ? usage_of_session(keeper->id()) : protocol::Usage();
}

void Keepers::remove(const std::string& id) {
  if (const std::optional<Process> keeper = keeper_of(id)) {
    keeper->signal(SIGUSR1);
    if (!keeper->wait_for_exit(kKeeperTimeout))
      throw Error(Code::Unavailable, "the job's processes do not die");
  }
  const Lock lock(mutex_);
  if (const auto child = children_.extract(id)) std::ignore = child.mapped().reap();
}

Json Keepers::order_for(const Container& container) const {
  const protocol::RankSpec& rank = *container.rank;
  Strings command = rank.command;
  command.insert(command.end(), rank.arguments.begin(), rank.arguments.end());
  Strings defaults = inherited_environment();
  defaults.push_back(fmt::format("PATH={}:{}", python_.parent_path().string(), environment("PATH")));
  Json order{{"command", command},
             {"environment",
              rank_environment(container, defaults, {"CUDA_VISIBLE_DEVICES=" + join(rank.gpus, ",")})},
             {"work_dir", rank.work_dir},
             {"uid", container.user.uid},
             {"gid", container.user.gid},
             {"groups", container.user.groups},
             {"paths", Strings{python_.parent_path().parent_path()}}};
  for (const protocol::Mount& mount : container.spec.mounts) {
    order["paths"].push_back(mount.host_path);
    if (mount.container_path == kJobLogsMount) order["logs"] = mount.host_path;
  }
  return order;
}

// The keeper's process ID may be another's by now, so the command line is checked once the process is held.
std::optional<Process> Keepers::keeper_of(const std::string& id) const {
  try {
    const std::string pid = read_symlink(folder_of(id) / "pid");
    std::optional<Process> process = Process::attach(static_cast<pid_t>(parse_integer(pid).value_or(0)));
    const std::string command = read_file(Path("/proc") / pid / "cmdline");
    if (command.ends_with(folder_of(id).string() + '\0')) return process;
    return std::nullopt;
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

Ending Keepers::ending_of(const std::string& id) const {
  const Path file = folder_of(id) / "code";
  const std::optional<std::int64_t> code = exists(file) ? parse_integer(read_file(file)) : std::nullopt;
  return code ? Ending{static_cast<int>(*code)} : Ending{};
}

}  // namespace tbhub::agent
