#include "agent/drivers/process/driver.hpp"

#include <unistd.h>

#include "agent/drivers/host/board_user.hpp"
#include "agent/drivers/host/launchers.hpp"
#include "agent/drivers/host/processes.hpp"
#include "agent/drivers/process/keepers.hpp"
#include "common/base/log.hpp"

namespace tbhub::agent {
namespace {

/// Runs boards and ranks as plain processes with no limits. Boards run as the agent's user, unless that is
/// root.
class ProcessDriver final : public Driver {
 public:
  explicit ProcessDriver(DriverSettings settings) : settings_(std::move(settings)) {
    log::debug("boards run in {}", python_.string());
  }

  [[nodiscard]] protocol::Capabilities capabilities() const override { return {}; }

  void prepare(const Container& container, const Progress& progress,
               const std::stop_token& /*stop*/) override {
    if (!container.rank) return note_what_is_ignored(container.spec, python_, progress);
    if (container.spec.image != protocol::kDefaultImage)
      progress(
          fmt::format("This agent runs no containers, so the image {} is not used", container.spec.image));
  }

  void create(const Container& container) override {
    if (container.rank) return keepers_.create(container);
    launchers_.remove(container.spec.id);
    // An earlier try may have given the folder to another user.
    std::filesystem::remove_all(scratch_of(container.spec.id));
    make_private_directory(scratch_of(container.spec.id));
  }

  void start(const Container& container) override {
    if (container.rank) return keepers_.start(container);
    launchers_.start(container.spec.id, board_command(container.spec));
  }

  bool is_unstarted(const std::string& id) override {
    return settings_.is_rank(id) ? keepers_.is_unstarted(id) : !launchers_.has(id);
  }

  std::optional<Ending> follow(const std::string& id, Time since, const Output& output,
                               const std::stop_token& stop) override {
    return settings_.is_rank(id) ? keepers_.follow(id, since, output, stop)
                                 : launchers_.follow(id, output, stop);
  }

  void signal(const std::string& id, bool is_graceful) override { keepers_.signal(id, is_graceful); }

  void remove(const std::string& id) override {
    if (settings_.is_rank(id)) return keepers_.remove(id);
    launchers_.remove(id);
  }

  protocol::Usage usage(const std::string& id) override {
    return settings_.is_rank(id) ? keepers_.usage(id) : launchers_.usage(id);
  }

  Strings list() override { return launchers_.list(); }

 private:
  [[nodiscard]] Path scratch_of(const std::string& id) const { return launchers_.folder_of(id).root / "tmp"; }

  [[nodiscard]] Command board_command(const protocol::AllocationSpec& spec) const {
    const BoardFolder folder = launchers_.folder_of(spec.id);
    const Path scratch = scratch_of(spec.id);
    Strings defaults = inherited_environment();
    defaults.insert(defaults.end(), {"OPENBLAS_NUM_THREADS=1", "PYTHONUTF8=1"});
    Strings fixed{"TMPDIR=" + scratch.string(), "CUDA_VISIBLE_DEVICES="};
    Command command{.arguments = launcher_arguments(folder.control(), folder.logs()), .directory = scratch};
    command.arguments.insert(command.arguments.begin(), python_);
    // TensorBoard opens whichever files a projector's config names, so it must not be root.
    if (geteuid() == 0 && !spec.account.is_agents_own) {
      fixed.push_back("HOME=" + scratch.string());
      command.prepare = PrivilegeDrop({folder.control(), folder.logs(), python_.parent_path().parent_path(),
                                       canonical(python_).parent_path().parent_path()},
                                      scratch);
    }
    command.environment = merged_environment(defaults, spec.environment, fixed);
    return command;
  }

  DriverSettings settings_;
  Path python_ = find_python(settings_.python);
  Launchers launchers_{boards_folder(settings_.state_dir)};
  Keepers keepers_{settings_.agent_id, ranks_folder(settings_.state_dir), python_};
};

}  // namespace

DriverType process_driver_type() {
  return {.name = "process",
          .runs_jobs = true,
          .uses_host_python = true,
          .risk = UnsafeChoice{"the process runtime sets boards no limits, and does not keep them from the "
                               "machine's network and files",
                               "Unless you trust the cluster's users, use Docker, or the sandbox runtime in "
                               "an agent that is not root."},
          .make = [](const DriverSettings& settings) -> std::unique_ptr<Driver> {
            return std::make_unique<ProcessDriver>(settings);
          },
          .check =
              [](const DriverSettings& settings) {
                return DriverHealth{describe_python(find_python(settings.python))};
              },
          .fix = "Set `python` to one in which `pip install tensorboard` has been run."};
}

}  // namespace tbhub::agent
