#include <set>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "master/model/launch.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxPathBytes = 4095;
constexpr std::size_t kMaxNameBytes = 255;

std::string read_uri(const Setting& setting) {
  constexpr std::string_view kFileScheme = "file://";
  std::string uri = setting.required_text();
  if (lower(uri).starts_with(kFileScheme)) uri.erase(0, kFileScheme.size());
  if (const std::size_t end = uri.find("://"); end != std::string::npos && !uri.starts_with('/')) {
    setting.fail(fmt::format("the scheme {} is not supported; give a path on a local or shared filesystem",
                             quote(uri.substr(0, end + 3))));
  }
  if (!uri.starts_with('/')) setting.fail(fmt::format("{} is relative; give an absolute path", quote(uri)));
  if (uri.size() > kMaxPathBytes) setting.fail(fmt::format("the path is over {} bytes long", kMaxPathBytes));
  return normal_path(uri);
}

std::string read_name(const Setting& setting) {
  std::string name = setting.text();
  if (!name.empty() &&
      (normal_path(name) != "/" + name || name.size() > kMaxNameBytes || printable(name) != name)) {
    setting.fail(
        fmt::format("{} cannot name a folder; use up to {} printable bytes, with no '..' and no slash "
                    "at either end",
                    quote(name), kMaxNameBytes));
  }
  return name;
}

/// The last `count` parts of a path.
std::string ending(std::string_view path, std::size_t count) {
  const std::vector<std::string_view> parts = split(path, '/');
  const auto skipped = static_cast<std::ptrdiff_t>(parts.size() - std::min(count, parts.size()));
  return parts.empty() ? "root" : join(Strings(parts.begin() + skipped, parts.end()), "/");
}

std::string default_name(const Source& source, const std::vector<Source>& all) {
  const std::size_t most = std::max<std::size_t>(split(source.uri, '/').size(), 1);
  for (std::size_t count = 1;; ++count) {
    std::string name = ending(source.uri, count);
    const bool taken = std::ranges::any_of(all, [&](const Source& other) {
      return &other != &source && (other.name.empty() ? other.uri.ends_with("/" + name) : other.name == name);
    });
    if (!taken || count == most) return name;
  }
}

}  // namespace

std::vector<Source> read_sources(const Setting& list) {
  const std::vector<Setting> items = list.items();
  if (items.size() > kMaxSources) {
    list.fail(fmt::format("a board takes up to {} sources; name a folder that holds them", kMaxSources));
  }
  std::vector<Source> given;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Setting& item : items) {
    Source source;
    if (item.is_map()) {
      item.allow_keys({"uri", "name"});
      source = {.name = read_name(item["name"]), .uri = read_uri(item["uri"])};
    } else {
      source.uri = read_uri(item);
    }
    if (seen.emplace(source.name, source.uri).second) given.push_back(std::move(source));
  }
  if (given.size() < 2) return given;

  std::vector<Source> sources = given;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].name.empty()) sources[i].name = default_name(given[i], given);
    for (std::size_t j = 0; j < i; ++j) {
      if (sources[j].name != sources[i].name) continue;
      list.fail(fmt::format("{} and {} are both named {}; give each a name of its own", quote(sources[j].uri),
                            quote(sources[i].uri), quote(sources[i].name)));
    }
  }
  return sources;
}

}  // namespace tbhub::master
