#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/fields.hpp"
#include "common/base/text.hpp"

/// What an agent finds at a path.
namespace tbhub::protocol {

/// In an allowed path, this stands before the part that a user may be able to replace with a link.
constexpr std::string_view kUntrustedFrom = "/./";

constexpr std::size_t kMaxBrowsedFolders = 500;

/// `File` is anything that is not a folder. `Deleted` answers only a `DeleteFolder`.
enum class PathState : std::uint8_t { Missing, Folder, File, Unreadable, Forbidden, Deleted };

struct PathStatus {
  PathState state = PathState::Missing;
  std::string message;
  // For a `Browse`.
  Strings folders;
  bool has_event_files = false;
  bool is_partial = false;
  /// For a `ReadFile`, in base64.
  std::string content;
  /// For a `Browse` of a folder that exists, readable or not: its path without links.
  std::string real_path;
};
TBHUB_FIELDS(PathStatus, state, message, folders, has_event_files, is_partial, content, real_path)

}  // namespace tbhub::protocol
