// Ranks as plain processes, each under a keeper that outlives the agent. Only their time is limited.

#include <csignal>
#include <map>
#include <mutex>
#include <nlohmann/json.hpp>

#include "agent/drivers/driver.hpp"
#include "agent/drivers/process/keeper_output.hpp"
#include "agent/drivers/host/processes.hpp"
#include "common/base/embedded.hpp"
#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {

std::vector<EmbeddedFile> keeper_files();

namespace {

constexpr Duration kKeeperLimit = 60s;
constexpr Duration kOutputInterval = 50ms;

class ProcessJobs final : public JobRuntime {
 public:
  ProcessJobs(RuntimeOwner owner, Path python) : owner_(std::move(owner)), python_(std::move(python)) {}

  [[nodiscard]] bool is_confining() const override { return false; }
  [[nodiscard]] bool has_containers() const override { return false; }

  void prepare(const protocol::AllocationSpec& spec, const Driver::Progress& progress,
               const std::stop_token& /*stop*/) override {
    if (spec.image != protocol::kDefaultImage)
      progress(fmt::format("This agent runs no containers, so the image {} is not used", spec.image));
  }

  void start(const Container& container, const std::function<void()>& committing) override {
    if (container.rank->command.empty())
      throw Error(Code::InvalidArgument, "agent {} runs no containers, so the job needs a command of its own",
                  owner_.agent_id);
    const std::string& id = container.spec.id;
    const Path folder = folder_of(id);
    replace_file(folder / "keeper.py", keeper_files().front().content, Durability::Cached);
    const Fd order = memory_file(dump_json(order_for(container)));
    const Fd complaints = memory_file("");
    committing();
    Process keeper = Process::spawn({.arguments = {python_, "-I", "-S", folder / "keeper.py", folder},
                                     .environment = inherited_environment(),
                                     .output = complaints.get(),
                                     .shared = order.get()});
    for (const Time limit = now() + kKeeperLimit; is_unstarted(id) && !keeper.wait_for_exit(1ms);) {
      if (now() > limit) keeper.signal(SIGKILL);
    }
    if (is_unstarted(id)) {
      std::ignore = keeper.reap();
      throw Error(Code::FailedPrecondition, "{} could not start it: {}", python_.string(),
                  read_at(complaints, 0, kKiB));
    }
    const std::lock_guard lock(mutex_);
    children_.insert_or_assign(id, std::move(keeper));
  }

  bool is_unstarted(const std::string& id) override { return !is_symlink(folder_of(id) / "pid"); }

  std::optional<Ending> follow(const std::string& id, Time since, const Driver::Output& output,
                               const std::stop_token& stop) override {
    const std::optional<Process> keeper = keeper_of(id);
    KeeperOutput printed(folder_of(id), since);
    for (bool has_ended = !keeper; !stop.stop_requested();) {
      if (printed.read(output)) continue;
      if (has_ended) return ending_of(id);
      has_ended = keeper && keeper->wait_for_exit(kOutputInterval);
    }
    return std::nullopt;
  }

  void signal(const std::string& id, bool is_polite) override {
    if (const std::optional<Process> keeper = keeper_of(id)) keeper->signal(is_polite ? SIGTERM : SIGUSR1);
  }

  protocol::Usage usage(const std::string& id) override {
    const std::optional<Process> keeper = keeper_of(id);
    return keeper ? usage_of_session(keeper->id()) : protocol::Usage();
  }

  void remove(const std::string& id) override {
    if (const std::optional<Process> keeper = keeper_of(id)) {
      keeper->signal(SIGUSR1);
      if (!keeper->wait_for_exit(kKeeperLimit))
        throw Error(Code::Unavailable, "the job's processes do not die");
    }
    const std::lock_guard lock(mutex_);
    if (const auto child = children_.extract(id)) std::ignore = child.mapped().reap();
  }

 private:
  [[nodiscard]] Path folder_of(const std::string& id) const { return owner_.allocations / id; }

  [[nodiscard]] Json order_for(const Container& container) const {
    const protocol::RankSpec& rank = *container.rank;
    Strings command = rank.command;
    command.insert(command.end(), rank.arguments.begin(), rank.arguments.end());
    Strings usual = inherited_environment();
    usual.push_back(fmt::format("PATH={}:{}", python_.parent_path().string(), environment("PATH")));
    Json order{
        {"command", command},
        {"environment", environment_of(container, usual, {"CUDA_VISIBLE_DEVICES=" + join(rank.gpus, ",")})},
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

  /// Its number may be another's by now, so the command line is checked once the process is held.
  [[nodiscard]] std::optional<Process> keeper_of(const std::string& id) const {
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

  [[nodiscard]] Ending ending_of(const std::string& id) const {
    const Path file = folder_of(id) / "code";
    const std::optional<std::int64_t> code = exists(file) ? parse_integer(read_file(file)) : std::nullopt;
    return code ? Ending{static_cast<int>(*code)} : Ending{};
  }

  RuntimeOwner owner_;
  Path python_;
  std::mutex mutex_;
  std::map<std::string, Process> children_;
};

}  // namespace

std::unique_ptr<JobRuntime> make_process_jobs(RuntimeOwner owner, const std::string& python) {
  return std::make_unique<ProcessJobs>(std::move(owner), find_python(python));
}

}  // namespace tbhub::agent
