#pragma once

#include "agent/drivers/driver.hpp"

/// What the drivers that use the host's Python have in common.
namespace tbhub::agent {

constexpr const char* kPrintTensorBoardVersion = "from tensorboard.version import VERSION; print(VERSION)";

/// An empty setting means the Python that `deploy/setup` made, or else `python3`.
Path find_python(const std::string& configured);
/// The agent's own environment may hold its token, so only what Python needs is passed on.
Strings inherited_environment();
/// Returns the versions for `tbhub doctor`. Throws if the Python lacks TensorBoard.
std::string describe_python(const Path& python);
/// Tells a board's owner of the settings that need an image.
void note_what_is_ignored(const protocol::AllocationSpec& spec, const Path& python,
                          const Driver::Progress& progress);
protocol::Usage usage_of_session(pid_t leader);

}  // namespace tbhub::agent
