#include "agent/index/server/choice.hpp"

#include <fnmatch.h>

#include "common/base/error.hpp"

namespace tbhub::agent::data {
namespace {

/// Each glob is tried on every name.
constexpr std::size_t kMaxGlobs = 64;

}  // namespace

NamePatterns::NamePatterns(const Strings& patterns, const std::vector<std::string_view>& known,
                           std::string_view kind)
    : is_empty_(patterns.empty()) {
  if (is_empty_) return;
  const std::set<std::string_view> names(known.begin(), known.end());
  for (std::size_t globs = 0; const std::string& pattern : patterns) {
    if (const auto found = names.find(pattern); found != names.end()) {
      matched_.insert(*found);
      continue;
    }
    bool has_matched = false;
    if (pattern.find_first_of("*?[") != std::string::npos) {
      if (++globs > kMaxGlobs) throw Error(Code::InvalidArgument, "give up to {} globs", kMaxGlobs);
      for (const std::string_view name : known) {
        if (fnmatch(pattern.c_str(), std::string(name).c_str(), 0) != 0) continue;
        matched_.insert(name);
        has_matched = true;
      }
    }
    if (has_matched || kind.empty()) continue;
    throw Error(Code::InvalidArgument, "no {} matches {}; {}", kind, quote(pattern),
                known.empty() ? "the board has none yet" : "the nearest are " + list_nearest(pattern, known));
  }
}

ChosenRuns choose_runs(const RunTable& table, const http::Query& query, UnknownRuns unknown) {
  std::vector<std::string_view> names;
  names.reserve(table.rows.size());
  for (const RunRow& row : table.rows) names.push_back(row.name);
  const NamePatterns wanted = with_field("run", [&] {
    return NamePatterns(query.all("run"), names, unknown == UnknownRuns::Refused ? "run" : "");
  });
  const NamePatterns skipped(query.all("skip"), names, "");
  const RunFilter filter = with_field("where", [&] { return parse_filter(table, query.get("where")); });
  ChosenRuns chosen{.filtered_by = filter.columns};
  for (const RunRow& row : table.rows) {
    if ((wanted.is_empty() || wanted.match(row.name)) && !skipped.match(row.name) && filter.matches(row))
      chosen.rows.push_back(&row);
  }
  return chosen;
}

std::size_t read_choice(const http::Query& query, std::string_view name, const Strings& choices) {
  const std::string text = lower(query.get(name));
  const auto found = text.empty() ? choices.begin() : std::ranges::find(choices, text);
  if (found == choices.end())
    throw Error(Code::InvalidArgument, "{}: expected one of {}, not {}", name, join(choices, ", "),
                quote(text));
  return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace tbhub::agent::data
