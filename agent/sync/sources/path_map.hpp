#pragma once

#include <string>

#include "common/base/text.hpp"

/// Helpers for ordered maps and sets whose keys are relative paths. The top folder is the empty path.
namespace tbhub::agent {

inline std::string_view key_of(const std::string& key) { return key; }
template <class Value>
std::string_view key_of(const std::pair<const std::string, Value>& entry) {
  return entry.first;
}

/// The character that follows the slash in ASCII.
constexpr char kPastSlash = '0';

/// Returns the keys directly in a folder, without visiting those deeper down.
template <class Map>
Strings keys_in(const Map& map, const std::string& folder) {
  const std::string prefix = folder.empty() ? "" : folder + "/";
  Strings keys;
  for (auto next = map.upper_bound(prefix); next != map.end() && key_of(*next).starts_with(prefix);) {
    const std::string_view key = key_of(*next);
    if (const std::size_t slash = key.find('/', prefix.size()); slash == std::string::npos) {
      keys.emplace_back(key);
      ++next;
    } else {
      next = map.lower_bound(std::string(key.substr(0, slash)) + kPastSlash);
    }
  }
  return keys;
}

/// Erases a path and everything under it.
template <class Map>
void erase_tree(Map& map, const std::string& path) {
  if (path.empty()) return map.clear();
  map.erase(map.lower_bound(path + "/"), map.lower_bound(path + kPastSlash));
  map.erase(path);
}

/// Returns the next `count` keys after the cursor, wrapping around but repeating none, and advances the
/// cursor.
template <class Map>
Strings next_keys(const Map& map, std::string& cursor, std::size_t count) {
  Strings keys;
  for (auto next = map.upper_bound(cursor); keys.size() < std::min(count, map.size()); ++next) {
    if (next == map.end()) next = map.begin();
    keys.emplace_back(key_of(*next));
  }
  if (!keys.empty()) cursor = keys.back();
  return keys;
}

}  // namespace tbhub::agent
