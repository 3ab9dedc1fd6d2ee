#include "agent/drivers/sandbox/bubblewrap.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "agent/drivers/container.hpp"
#include "agent/drivers/sandbox/syscall_filter.hpp"
#include "common/base/error.hpp"

namespace tbhub::agent {
namespace {

/// `Command::shared` arrives as descriptor 3, and the filter's is the next.
constexpr int kFilterDescriptor = 4;
constexpr Duration kProbeTimeout = 1min;

Path find_bubblewrap() {
  Path program = find_program("bwrap");
  if (program.empty())
    throw Error(Code::FailedPrecondition,
                "the sandbox runtime needs the program bwrap; install the package bubblewrap");
  try {
    // A root agent's boards do not run as root, so neither does this probe.
    output_of({.arguments = {program, "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "/bin/true"},
               .account = geteuid() == 0 ? std::optional(Account{kNobodyId, kNobodyId}) : std::nullopt},
              kProbeTimeout);
  } catch (const Error& error) {
    throw Error(
        Code::FailedPrecondition,
        "the sandbox runtime needs user namespaces, and they are off ({}). Have root turn them "
        "on with `sysctl -w user.max_user_namespaces=15000`, and on Debian also "
        "`sysctl -w kernel.unprivileged_userns_clone=1`, or on Ubuntu "
        "`sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. In a container, they must be allowed "
        "by its seccomp profile",
        error.what());
  }
  return program;
}

/// The variables go through a descriptor. In bubblewrap's own environment, one such as LD_PRELOAD would act
/// outside the sandbox, and on its command line every user could read them.
std::string variables_as_options(const Strings& environment) {
  std::string options;
  for (const std::string& variable : environment) {
    // A NUL would end the value, and the rest would be read as options.
    if (contains(variable, '\0'))
      throw Error(Code::InvalidArgument, "an environment variable holds a NUL character");
    const std::size_t equals = variable.find('=');
    options +=
        fmt::format("--setenv{0}{1}{0}{2}{0}", '\0', variable.substr(0, equals), variable.substr(equals + 1));
  }
  return options;
}

}  // namespace

Bubblewrap::Bubblewrap(const Path& python)
    : program_(find_bubblewrap()),
      python_(inspect_python(python)),
      syscall_filter_(compile_syscall_filter()) {}

Bubblewrap::Invocation Bubblewrap::invoke(const Call& call) const {
  // There is no --die-with-parent, because a board outlives its agent. There is no --new-session, because the
  // command has no terminal anyway, and its session is how the agent measures and kills it.
  Strings arguments{program_, "--unshare-all", "--hostname", "tbhub",     "--cap-drop",
                    "ALL",    "--args",        "3",          "--seccomp", std::to_string(kFilterDescriptor)};
  const auto add = [&arguments](const Strings& more) {
    arguments.insert(arguments.end(), more.begin(), more.end());
  };
  // The scratch folder comes first, as the Python may lie below /tmp.
  add({"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/tmp"});
  for (const Path& path : python_.paths) add({"--ro-bind", path, path});
  for (const protocol::Mount& mount : call.mounts) add({"--ro-bind", mount.host_path, mount.container_path});
  add({"--remount-ro", "/", python_.executable});
  add(call.arguments);

  Fd variables =
      memory_file(variables_as_options(merged_environment(python_.environment, call.environment, {})));
  const auto pass_filter = [&filter = syscall_filter_] {
    return memfd_create("filter", 0) == kFilterDescriptor &&
           pwrite(kFilterDescriptor, filter.data(), filter.size(), 0) == std::ssize(filter);
  };
  Command command{
      .arguments = arguments, .environment = Strings(), .shared = variables.get(), .prepare = pass_filter};
  return {std::move(command), std::move(variables)};
}

std::string Bubblewrap::tensorboard_version() const try {
  const Invocation probe =
      invoke({.arguments = {"-c", "from tensorboard.version import VERSION; print(VERSION)"}});
  return std::string(trim(output_of(probe.command, kProbeTimeout)));
} catch (const Error& error) {
  throw Error(Code::FailedPrecondition,
              "{} cannot import TensorBoard in the sandbox ({}); set `python` to one that has it in a "
              "site-packages folder",
              python_.executable.string(), error.what());
}

}  // namespace tbhub::agent
