#include "cli/client/path_typos.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "common/base/paths.hpp"

namespace tbhub::cli {
namespace {

/// Each missing folder on the way to a path costs one request.
constexpr int kMaxMissingLevels = 6;

/// Recognises `s3:/bucket`, `s3:bucket` and `s3//bucket`.
std::optional<std::string> explain_store_typo(const std::string& place) {
  const std::size_t end = place.find_first_of(":/");
  if (end == std::string::npos || (place[end] == '/' && !place.substr(end).starts_with("//")))
    return std::nullopt;
  const std::string scheme = lower(place.substr(0, end));
  if (!contains(Strings{"s3", "gs", "oss", "azure"}, scheme)) return std::nullopt;
  const std::string rest = place.substr(std::min(place.find_first_not_of(":/", end), place.size()));
  return fmt::format("{} is neither a folder nor a URI; did you mean {}?", quote(place),
                     quote(scheme + "://" + rest));
}

/// Recognises scp's `host:/path`, which is also TensorBoard's `name:/path`.
std::optional<std::string> explain_colon(const std::string& place) {
  const std::size_t colon = std::min(place.find(":/"), place.find(":~"));
  if (colon == std::string::npos || colon > place.find('/')) return std::nullopt;
  return fmt::format(
      "{0} is no folder; did you mean {1}? tbhub finds the machine that has a path by itself, and {2} names "
      "a source",
      quote(place), quote(place.substr(colon + 1)),
      quote(place.substr(0, colon) + "=" + place.substr(colon + 1)));
}

std::optional<std::string> explain_commas(const std::string& place) {
  const std::vector<std::string_view> parts = split(place, ',');
  if (parts.size() < 2 || !std::ranges::all_of(parts, exists_here)) return std::nullopt;
  return fmt::format("{} is no folder; put spaces between several folders, not commas", quote(place));
}

/// Returns what the names of a series share, so that `run2` is no typo of `run1`, nor `try-b` of `try-a`.
std::string series_of(std::string name) {
  std::erase_if(name, [](char c) { return c >= '0' && c <= '9'; });
  const bool ends_in_letter = name.size() > 1 && (contains(std::string_view("-_."), name[name.size() - 2]) ||
                                                  (name.back() >= 'A' && name.back() <= 'Z'));
  if (ends_in_letter) name.pop_back();
  while (!name.empty() && contains(std::string_view("-_."), name.back())) name.pop_back();
  return name;
}

/// Asks the agents, because this machine may not see the cluster's folders.
std::optional<std::string> explain_misspelt_folder(const Client& client, const std::string& place) {
  const std::string absolute = absolute_uri(place);
  const std::size_t pattern = absolute.find_first_of("*?[");
  std::string_view path = absolute;
  if (pattern != std::string::npos) path = path.substr(0, path.rfind('/', pattern));
  for (int level = 0; level < kMaxMissingLevels && !folder_of(path).empty() && !exists_here(path);
       ++level, path = folder_of(path)) {
    const Json listing = client.get("/folders?uri=" + http::percent_encode(folder_of(path)));
    if (has_text(listing, "problem")) continue;
    const std::string name(name_of(path));
    Strings siblings = listing.at("folders");
    if (listing.at("partial") || contains(siblings, name)) break;
    std::erase_if(siblings,
                  [&name](const std::string& sibling) { return series_of(sibling) == series_of(name); });
    const std::optional<std::string> sibling = likely_meant(name, siblings);
    if (!sibling) break;
    std::string meant = join_path(folder_of(path), *sibling) + absolute.substr(path.size());
    if (absolute.ends_with(place) && place.size() >= absolute.size() - folder_of(path).size() - 1)
      meant.erase(0, absolute.size() - place.size());
    return fmt::format("{} does not exist; did you mean {}?", quote(place), quote(meant));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::string> explain_typo(const Client& client, const std::string& place) {
  if (place.empty() || place.find("://") != std::string::npos || exists_here(place)) return std::nullopt;
  for (const auto& explain : {explain_store_typo, explain_colon, explain_commas}) {
    if (std::optional<std::string> explanation = explain(place)) return explanation;
  }
  try {
    return explain_misspelt_folder(client, place);
  } catch (const Error&) {
    // The user may not list the folder above. If the path itself is refused, the launch will say why.
    return std::nullopt;
  }
}

}  // namespace tbhub::cli
