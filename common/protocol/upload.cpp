#include "common/protocol/upload.hpp"

#include "common/base/paths.hpp"

namespace tbhub::protocol {

std::string_view upload_path_problem(std::string_view path) {
  // Stores take keys of 1,024 bytes and filesystems names of 255, and the storage adds to both.
  constexpr std::size_t kMaxPathBytes = 800;
  constexpr std::size_t kMaxNameBytes = 240;
  constexpr std::size_t kMaxDepth = 32;
  if (path.size() > kMaxPathBytes) return "it is over 800 bytes long";
  if (printable(path) != path) return "it has a control character, or is not UTF-8";
  if (path.empty() || normal_path(path).substr(1) != path)
    return "it must be relative, with single slashes and no '.' or '..'";
  const std::vector<std::string_view> names = split(path, '/');
  if (names.size() > kMaxDepth) return "it is over 32 folders deep";
  const auto is_long = [](std::string_view name) { return name.size() > kMaxNameBytes; };
  return std::ranges::any_of(names, is_long) ? "a name in it is over 240 bytes long" : "";
}

}  // namespace tbhub::protocol
