#include "common/base/paths.hpp"

namespace tbhub {

std::string normal_path(std::string_view absolute) {
  Strings parts;
  for (const std::string_view part : split(absolute, '/')) {
    if (part == "..") {
      if (!parts.empty()) parts.pop_back();
    } else if (part != ".") {
      parts.emplace_back(part);
    }
  }
  return "/" + join(parts, "/");
}

bool is_within(std::string_view path, std::string_view root) {
  return path.starts_with(root) && (root == "/" || path.size() == root.size() || path[root.size()] == '/');
}

bool is_within_any(std::string_view path, const Strings& roots) {
  return std::ranges::any_of(roots, [path](const std::string& root) { return is_within(path, root); });
}

std::string join_path(std::string_view folder, std::string_view name) {
  std::string path(folder);
  if (!folder.empty() && !name.empty() && !folder.ends_with('/')) path += '/';
  return path += name;
}

std::string_view folder_of(std::string_view path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string_view::npos ? std::string_view() : path.substr(0, slash);
}

std::string_view name_of(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace tbhub
