#pragma once

#include <string>
#include <string_view>

/// The names of the parts in which a store holds a growing event file. The first part has the file's own
/// name.
namespace tbhub::events {

std::string part_suffix(int number);
/// Returns the path of a file's part. If the file is itself named like a part, its parts get numbers that
/// sort after those of the files before it.
std::string path_of_part(std::string_view path, int number);
/// Returns the path of the file that this is a part of. Any other path is returned as it is.
std::string_view without_part_suffix(std::string_view path);

}  // namespace tbhub::events
