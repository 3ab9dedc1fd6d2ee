#pragma once

#include <optional>

#include "agent/board/launcher/channel.hpp"
#include "common/base/files.hpp"
#include "common/protocol/allocation.hpp"

namespace tbhub::agent {

/// What a restarted agent must know of an allocation. Later releases must read it.
struct Record {
  protocol::AllocationSpec spec;
  /// The container has been started.
  bool started = false;
  bool ready = false;
  std::optional<protocol::Exit> exit;
  /// Names its container and its folder: the spec's ID, or a warm container's.
  std::string container_id;
  int launcher_version = kLauncherVersion;
  /// Known once it is ready.
  Loading loading;
};

/// It need not survive a power cut: the container would not either.
void save_record(const Path& folder, const Record& record);
/// Nothing if the folder has no whole record.
std::optional<Record> load_record(const Path& folder);

}  // namespace tbhub::agent
