#include "agent/drivers/sandbox/driver.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agent/drivers/host/board_user.hpp"
#include "agent/drivers/host/launchers.hpp"
#include "agent/drivers/host/processes.hpp"
#include "agent/drivers/sandbox/bubblewrap.hpp"
#include "agent/drivers/sandbox/cgroups.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

UnsafeChoice no_memory_limits() {
  return {"boards have no memory limit, because the host has delegated no cgroup to the agent",
          "Start the agent in a delegated cgroup, for example with `systemd-run --user --scope`."};
}

/// Adds a step to those that run between fork and exec.
void add_preparation(Command& command, std::function<bool()> step) {
  command.prepare = [first = std::move(command.prepare), second = std::move(step)] {
    return first() && second();
  };
}

/// Runs boards under bubblewrap, which needs neither Docker nor root.
class SandboxDriver final : public Driver {
 public:
  explicit SandboxDriver(const DriverSettings& settings)
      : bubblewrap_(find_python(settings.python)), launchers_(boards_folder(settings.state_dir)) {
    for (const Path& path : bubblewrap_.python().paths) {
      if (is_within(settings.state_dir.string(), canonical(path).string()))
        throw Error(Code::FailedPrecondition,
                    "every board could read the agent's state, which lies in {}; choose another state_dir",
                    path.string());
    }
    log::debug("boards run TensorBoard {} from {}", bubblewrap_.tensorboard_version(),
               bubblewrap_.python().executable.string());
    if (!cgroups_) log::warning("{}. {}", no_memory_limits().risk, no_memory_limits().fix);
  }

  [[nodiscard]] protocol::Capabilities capabilities() const override { return {.isolates_boards = true}; }

  void prepare(const Container& container, const Progress& progress,
               const std::stop_token& /*stop*/) override {
    note_what_is_ignored(container.spec, bubblewrap_.python().executable, progress);
  }

  void create(const Container& container) override {
    remove(container.spec.id);
    if (cgroups_) cgroups_->create(container.spec.id, container.spec.memory_bytes);
  }

  void start(const Container& container) override {
    const std::string& id = container.spec.id;
    const BoardFolder folder = launchers_.folder_of(id);
    const std::string control(kControlMount);
    const std::string logs(kLogsMount);
    Bubblewrap::Invocation sandbox =
        bubblewrap_.invoke({.arguments = launcher_arguments(),
                            .environment = container_environment(container.spec),
                            .mounts = {{folder.control(), control}, {folder.logs(), logs}}});
    if (cgroups_) {
      add_preparation(sandbox.command, [file = cgroups_->members_file(id)] {
        return write(open(file.c_str(), O_WRONLY | O_CLOEXEC), "0", 1) == 1;
      });
    }
    // A board that ran as root could still change the host's device files, such as /dev/null, from inside.
    if (geteuid() == 0) add_preparation(sandbox.command, privilege_drop_for(folder));
    launchers_.start(id, sandbox.command);
  }

  bool is_unstarted(const std::string& id) override { return !launchers_.has(id); }

  std::optional<Ending> follow(const std::string& id, Time /*since*/, const Output& output,
                               const std::stop_token& stop) override {
    std::optional<Ending> ending = launchers_.follow(id, output, stop);
    if (ending && cgroups_) ending->out_of_memory = cgroups_->has_run_out_of_memory(id);
    return ending;
  }

  void remove(const std::string& id) override {
    launchers_.remove(id);
    if (cgroups_) cgroups_->remove(id);
  }

  protocol::Usage usage(const std::string& id) override { return launchers_.usage(id); }
  Strings list() override { return launchers_.list(); }

 private:
  [[nodiscard]] PrivilegeDrop privilege_drop_for(const BoardFolder& folder) const {
    std::vector<Path> needed{folder.control(), folder.logs()};
    for (const Path& path : bubblewrap_.python().paths) {
      for (const Path& form : {path, canonical(path)})
        needed.push_back(is_directory(form) ? form : form.parent_path());
    }
    // Bubblewrap needs a working directory that its user may enter.
    const Path start_folder = folder.root / "tmp";
    std::filesystem::remove_all(start_folder);
    make_private_directory(start_folder);
    return {needed, start_folder};
  }

  Bubblewrap bubblewrap_;
  Launchers launchers_;
  std::optional<MemoryCgroups> cgroups_ = MemoryCgroups::find_delegated();
};

DriverHealth check_sandbox(const DriverSettings& settings) {
  const Bubblewrap bubblewrap(find_python(settings.python));
  DriverHealth health{fmt::format("TensorBoard {} in {}, under bubblewrap", bubblewrap.tensorboard_version(),
                                  bubblewrap.python().executable.string())};
  if (!MemoryCgroups::find_delegated()) health.warning = no_memory_limits();
  return health;
}

}  // namespace

DriverType sandbox_driver_type() {
  return {.name = "sandbox",
          .uses_host_python = true,
          .make = [](const DriverSettings& settings) -> std::unique_ptr<Driver> {
            return std::make_unique<SandboxDriver>(settings);
          },
          .check = check_sandbox,
          .fix = "See the section on running boards without Docker in docs/operator/agents.md."};
}

}  // namespace tbhub::agent
