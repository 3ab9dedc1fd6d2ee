#include "master/boards/config/source_list.hpp"

#include <set>

#include "common/base/error.hpp"
#include "master/config/storage.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxSourceNameBytes = 255;
constexpr std::size_t kMaxPatterns = 64;

std::string read_name(const Setting& setting) {
  std::string name = setting.text();
  if (!name.empty() &&
      (normal_path(name) != "/" + name || name.size() > kMaxSourceNameBytes || printable(name) != name)) {
    setting.fail(
        fmt::format("{} cannot name a folder; use up to {} printable bytes, with no '..' and no slash "
                    "at either end",
                    quote(name), kMaxSourceNameBytes));
  }
  return name;
}

/// The folder names in a source's URI, with a store's scheme as the first.
Strings parts_of(const Source& source, const std::vector<Source>& all) {
  Strings parts;
  for (const std::string_view part : split(source.uri, '/')) parts.emplace_back(part);
  if (!source.is_path() && !parts.empty()) parts.front().pop_back();
  // A glob's runs are named from the folder above it, so the glob joins the name only where two sources share
  // that folder.
  if (!source.glob.empty() && std::ranges::count(all, source.uri, &Source::uri) > 1) {
    std::ranges::replace(parts.emplace_back(source.glob), '/', '_');
  }
  return parts;
}

std::string ending(const Strings& parts, std::size_t count) {
  const auto skipped = static_cast<std::ptrdiff_t>(parts.size() - std::min(count, parts.size()));
  return parts.empty() ? "root" : join(Strings(parts.begin() + skipped, parts.end()), "/");
}

std::vector<Source> with_names(std::vector<Source> sources) {
  std::vector<Strings> parts;
  parts.reserve(sources.size());
  for (const Source& source : sources) parts.push_back(parts_of(source, sources));
  const auto is_taken = [&](std::size_t own, std::size_t count) {
    const std::string name = ending(parts[own], count);
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (i != own && name == (sources[i].has_default_name ? ending(parts[i], count) : sources[i].name))
        return true;
    }
    return false;
  };
  std::vector<std::size_t> counts(sources.size(), 1);
  const auto can_grow = [&](std::size_t i) {
    return sources[i].has_default_name && counts[i] < parts[i].size();
  };
  for (std::size_t i = 0; i < sources.size(); ++i) {
    while (can_grow(i) && is_taken(i, counts[i])) ++counts[i];
    if (sources[i].has_default_name) sources[i].name = sources.size() == 1 ? "" : ending(parts[i], counts[i]);
  }
  for (std::size_t i = 0; i < sources.size(); ++i) {
    // A name that lies within another would hide that source's runs there.
    const auto collides = [&](const Source& other) {
      return &other != &sources[i] && (is_within(other.name, sources[i].name) ||
                                       (!other.has_default_name && is_within(sources[i].name, other.name)));
    };
    while (can_grow(i) && std::ranges::any_of(sources, collides))
      sources[i].name = ending(parts[i], ++counts[i]);
    for (std::size_t j = 0; j < i; ++j) {
      if (sources[j].name != sources[i].name) continue;
      throw Error(Code::InvalidArgument, "{} and {} are both named {}; give each a name of its own",
                  quote(sources[j].full_uri()), quote(sources[i].full_uri()), quote(sources[i].name));
    }
  }
  return sources;
}

bool is_same(const Source& a, const Source& b) {
  return a.experiment_id == b.experiment_id && (a.experiment_id != 0 || (a.uri == b.uri && a.glob == b.glob));
}

}  // namespace

void read_patterns(const Setting& holder, Source& source) {
  for (const auto& [key, patterns] : {std::pair("include", &source.include), {"exclude", &source.exclude}}) {
    for (const Setting& item : holder[key].items()) {
      const std::string pattern = item.required_text();
      if (pattern.size() > kMaxSourceNameBytes || patterns->size() == kMaxPatterns) {
        item.fail(fmt::format("give up to {} patterns of up to {} bytes", kMaxPatterns, kMaxSourceNameBytes));
      }
      const std::string plain = normal_path(pattern).substr(1);
      patterns->push_back(plain.empty() ? "." : plain);
    }
  }
}

Source read_source(const Setting& item) {
  if (item.is_map()) item.allow_keys({"uri", "name", "glob", "include", "exclude"});
  const Setting uri = item.is_map() ? item["uri"] : item;
  Source source{.uri = uri.required_text()};
  if (!source.is_upload()) source.uri = read_uri(uri);
  // Brackets alone are more often part of a folder's name.
  bool is_glob = source.uri.find_first_of("*?") != std::string::npos;
  if (item.is_map()) {
    source.name = read_name(item["name"]);
    is_glob = item["glob"].boolean(is_glob);
    read_patterns(item, source);
  }
  source.has_default_name = source.name.empty();
  if (const std::size_t wild = source.uri.find_first_of("*?[");
      is_glob && wild != std::string::npos && !source.is_upload()) {
    const std::size_t slash = source.uri.rfind('/', wild);
    source.glob = source.uri.substr(slash + 1);
    source.uri.resize(std::max<std::size_t>(slash, 1));
  }
  return source;
}

std::vector<Source> read_sources(const Setting& list) {
  const std::vector<Setting> items = list.items();
  if (items.size() > kMaxSources) {
    list.fail(fmt::format("a board takes up to {} sources; name a folder that holds them", kMaxSources));
  }
  std::vector<Source> sources;
  std::set<std::pair<std::string, std::string>> seen;
  for (const Setting& item : items) {
    Source source = read_source(item);
    if (seen.emplace(source.name, source.full_uri()).second) sources.push_back(std::move(source));
  }
  return sources;
}

std::vector<Source> add_sources(std::vector<Source> sources, std::vector<Source> added) {
  const std::ptrdiff_t old_count = std::ssize(sources);
  for (Source& source : added) {
    const auto old_end = sources.begin() + old_count;
    const auto old =
        std::find_if(sources.begin(), old_end, [&](const Source& other) { return is_same(source, other); });
    if (old == old_end) {
      sources.push_back(std::move(source));
      continue;
    }
    std::set<int> trials(old->trial_ids.begin(), old->trial_ids.end());
    trials.insert(source.trial_ids.begin(), source.trial_ids.end());
    if (old->trial_ids.empty() || source.trial_ids.empty()) trials.clear();
    source.trial_ids.assign(trials.begin(), trials.end());
    if (source.has_default_name)
      std::tie(source.name, source.has_default_name) = std::tie(old->name, old->has_default_name);
    *old = std::move(source);
  }
  if (sources.size() > kMaxSources)
    throw Error(Code::InvalidArgument, "a board takes up to {} sources and experiments", kMaxSources);
  return with_names(std::move(sources));
}

std::vector<Source> remove_sources(std::vector<Source> sources, const Strings& references) {
  Strings known;
  for (const Source& source : sources)
    known.push_back(quote(source.name.empty() ? source.full_uri() : source.name));
  for (std::string reference : references) {
    while (reference.size() > 1 && reference.ends_with('/')) reference.pop_back();
    const bool is_name = std::ranges::count(sources, reference, &Source::name) > 0;
    const auto is_meant = [&](const Source& source) {
      if (is_name) return source.name == reference;
      return source.full_uri() == reference ||
             (source.experiment_id != 0 && source.experiment_id == parse_integer(reference));
    };
    if (reference.empty() || std::erase_if(sources, is_meant) == 0) {
      throw Error(Code::NotFound, "the board has no source {}; it has {}", quote(reference),
                  join(known, ", "));
    }
  }
  if (sources.empty())
    throw Error(Code::FailedPrecondition, "a board needs a source; add another first, or delete the board");
  return with_names(std::move(sources));
}

}  // namespace tbhub::master
