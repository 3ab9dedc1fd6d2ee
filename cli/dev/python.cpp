#include "cli/dev/python.hpp"

#include <unistd.h>

#include <csignal>

#include "common/base/embedded.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {

std::vector<EmbeddedFile> requirement_files();

namespace {

constexpr Duration kInstallTimeout = 30min;

/// Runs a command and returns whether it succeeded. Throws on Ctrl-C.
bool succeeds(Strings arguments, int output) {
  const Process process =
      Process::spawn({.arguments = std::move(arguments), .output = output, .orphan_signal = SIGKILL});
  for (const Time limit = now() + kInstallTimeout; !process.wait_for_exit(20ms);) {
    if (wait_for_stop_signal(0s) || now() > limit)
      throw Error(Code::DeadlineExceeded, "TensorBoard was not installed to the end");
  }
  return process.reap() == 0;
}

}  // namespace

Path python_with_tensorboard(const Path& folder) {
  if (Path checkouts = beside_program("venv/bin/python"); exists(checkouts)) return checkouts;
  const std::string_view requirements = requirement_files().front().content;
  Path own = folder / "bin/python";
  const Path installed = folder / "installed.txt";
  if (exists(own) && exists(installed) && read_file(installed) == requirements) return own;
  Path system = find_program("python3");
  if (system.empty())
    throw Error(Code::FailedPrecondition,
                "there is no python3; install Debian's python3-venv, or give --python");
  if (succeeds({system, "-c", "import importlib.util as u; u.find_spec('tensorboard').origin"}, -1))
    return system;
  log::info("no TensorBoard was found, so one is being installed in {}", folder.string());
  if (!succeeds({system, "-m", "venv", "--clear", folder}, STDERR_FILENO))
    throw Error(Code::FailedPrecondition,
                "python3 cannot make a virtual environment; install Debian's python3-venv, or give --python");
  const Path wanted = folder / "requirements.txt";
  replace_file(wanted, requirements, Durability::Cached);
  if (!succeeds({own, "-m", "pip", "install", "--quiet", "--requirement", wanted}, STDERR_FILENO))
    throw Error(Code::FailedPrecondition,
                "pip could not install TensorBoard; see its message above, or give --python");
  std::filesystem::rename(wanted, installed);
  return own;
}

}  // namespace tbhub::cli
