#include "agent/drivers/sandbox/bubblewrap.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include "agent/drivers/container.hpp"
#include "agent/drivers/host/processes.hpp"
#include "agent/drivers/sandbox/syscall_filter.hpp"
#include "common/base/error.hpp"

namespace tbhub::agent {
namespace {

/// `Command::shared` arrives as descriptor 3, and the filter's is the next.
constexpr int kFilterDescriptor = 4;
constexpr Duration kProbeTimeout = 1min;

/// There is no --die-with-parent, because a board outlives its agent. There is no --new-session, because the
/// command has no terminal anyway, and its session is how the agent measures and kills it.
Strings with_namespaces(const Path& program) {
  return {program, "--unshare-all", "--hostname", "tbhub", "--cap-drop", "ALL"};
}

Path find_bubblewrap() {
  Path program = find_program("bwrap");
  if (program.empty())
    throw Error(Code::FailedPrecondition,
                "the sandbox runtime needs the program bwrap; install the package bubblewrap");
  Command probe{with_namespaces(program)};
  probe.arguments.insert(probe.arguments.end(), {"--ro-bind", "/", "/", "--proc", "/proc", "/bin/true"});
  // A root agent's boards do not run as root, so neither does this probe.
  if (geteuid() == 0) probe.account = Account{kNobodyId, kNobodyId};
  try {
    output_of(probe, kProbeTimeout);
  } catch (const Error& error) {
    throw Error(
        Code::FailedPrecondition,
        "cannot make a sandbox ({}). Most often user namespaces are off: have root turn them on with "
        "`sysctl -w user.max_user_namespaces=15000 user.max_net_namespaces=15000`, and on Debian also "
        "`sysctl -w kernel.unprivileged_userns_clone=1`, or on Ubuntu "
        "`sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`. A container or a systemd unit, such as "
        "the packaged tbhub-agent.service, can forbid namespaces too",
        error.what());
  }
  return program;
}

/// A board's own folders come first, and the Python's stay on the path so that TensorBoard is still found.
Strings with_pythons_paths(const Strings& asked, const Strings& pythons) {
  Strings variables = merged_environment(pythons, asked, {});
  for (const std::string& own : pythons) {
    const std::string_view name = std::string_view(own).substr(0, own.find('=') + 1);
    for (std::string& variable : variables) {
      if (variable.starts_with(name) && variable != own) variable += ":" + own.substr(name.size());
    }
  }
  return variables;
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
  Strings arguments = with_namespaces(program_);
  const auto add = [&arguments](const Strings& more) {
    arguments.insert(arguments.end(), more.begin(), more.end());
  };
  add({"--args", "3", "--seccomp", std::to_string(kFilterDescriptor)});
  // The scratch folder comes first, as the Python may lie below /tmp.
  add({"--proc", "/proc", "--dev", "/dev", "--tmpfs", "/tmp", "--chdir", "/tmp"});
  for (const Path& path : python_.paths) add({"--ro-bind", path, path});
  for (const Path& link : python_.links) add({"--symlink", python_.real_executable, link});
  for (const protocol::Mount& mount : call.mounts) add({"--ro-bind", mount.host_path, mount.container_path});
  add({"--remount-ro", "/", python_.executable});
  add(call.arguments);

  Fd variables = memory_file(variables_as_options(with_pythons_paths(call.environment, python_.environment)));
  const auto pass_filter = [&filter = syscall_filter_] {
    return memfd_create("filter", 0) == kFilterDescriptor &&
           pwrite(kFilterDescriptor, filter.data(), filter.size(), 0) == std::ssize(filter);
  };
  Command command{
      .arguments = arguments, .environment = Strings(), .shared = variables.get(), .prepare = pass_filter};
  return {std::move(command), std::move(variables)};
}

std::string Bubblewrap::tensorboard_version() const try {
  const Invocation probe = invoke({.arguments = {"-c", kPrintTensorBoardVersion}});
  return std::string(trim(output_of(probe.command, kProbeTimeout)));
} catch (const Error& error) {
  throw Error(Code::FailedPrecondition,
              "{} cannot import TensorBoard in the sandbox ({}); set `python` to one that has it in a "
              "site-packages folder",
              python_.executable.string(), error.what());
}

}  // namespace tbhub::agent
