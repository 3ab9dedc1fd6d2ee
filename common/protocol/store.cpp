#include "common/protocol/store.hpp"

#include "common/base/paths.hpp"

namespace tbhub::protocol {

bool Store::covers(std::string_view uri) const {
  if (prefix.empty()) return false;
  return prefix.ends_with('/') ? uri.starts_with(prefix) : is_within(uri, prefix);
}

std::optional<ObjectUri> split_uri(std::string_view uri) {
  const std::size_t end = uri.find("://");
  if (end == std::string_view::npos || uri.starts_with('/')) return std::nullopt;
  const std::string_view rest = uri.substr(end + 3);
  const std::size_t slash = rest.find('/');
  return ObjectUri{std::string(uri.substr(0, end)), std::string(rest.substr(0, slash)),
                   slash == std::string_view::npos ? "" : std::string(rest.substr(slash + 1))};
}

}  // namespace tbhub::protocol
