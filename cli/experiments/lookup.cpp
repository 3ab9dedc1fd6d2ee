#include "cli/experiments/lookup.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

constexpr std::size_t kMaxListedIds = 10;

}  // namespace

std::optional<int> experiment_id_by_name(const Client& client, const std::string& name, Whose whose) {
  std::vector<Json> matches =
      client.get("/experiments?orderBy=desc&name=" + http::percent_encode(name)).at("experiments");
  std::erase_if(matches, [&name](const Json& experiment) { return experiment.at("name") != name; });
  client.prefer_own(matches);
  if (matches.empty()) return std::nullopt;
  if (whose == Whose::Own) client.require_own(matches.front(), "experiment");
  if (matches.size() == 1) return matches.front().at("id").get<int>();
  Strings ids;
  for (std::size_t i = 0; i < std::min(matches.size(), kMaxListedIds); ++i)
    ids.push_back(text_of(matches[i].at("id")));
  throw Error(Code::InvalidArgument, "{} experiments are named {}; give the ID of one. The newest are {}",
              matches.size(), quote(name), join(ids, ", "));
}

std::optional<std::string> similar_experiment_name(const Client& client, const std::string& name) {
  Strings names;
  const Json newest = client.get("/experiments?orderBy=desc&limit=200");
  for (const Json& experiment : newest.at("experiments")) names.push_back(experiment.at("name"));
  return likely_meant(name, names);
}

int find_experiment_id(const Client& client, const std::string& reference, Whose whose) {
  if (const std::optional<std::int64_t> id = parse_integer(reference)) {
    if (*id < 1 || *id > std::numeric_limits<int>::max())
      throw Error(Code::NotFound, "there is no experiment {}", *id);
    return static_cast<int>(*id);
  }
  if (const std::optional<int> id = experiment_id_by_name(client, reference, whose)) return *id;
  const std::optional<std::string> meant = similar_experiment_name(client, reference);
  throw Error(Code::NotFound, "no experiment is named {}; {}", quote(reference),
              meant ? fmt::format("did you mean {}?", quote(*meant)) : "`tbhub experiment list` shows them");
}

}  // namespace tbhub::cli
