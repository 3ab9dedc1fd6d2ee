#pragma once

#include <string>
#include <string_view>

#include "common/base/text.hpp"

/// Paths as text. Nothing here looks at a filesystem.
namespace tbhub {

/// Returns the absolute path without `.`, `..`, doubled slashes or a final slash.
std::string normal_path(std::string_view absolute);
/// Whether a normal path is `root` or lies under it.
bool is_within(std::string_view path, std::string_view root);
bool is_within_any(std::string_view path, const Strings& roots);
/// Joins with a slash, unless a side is empty.
std::string join_path(std::string_view folder, std::string_view name);
/// Returns everything before the last slash, or an empty text if there is no slash.
std::string_view folder_of(std::string_view path);
std::string_view name_of(std::string_view path);

}  // namespace tbhub
