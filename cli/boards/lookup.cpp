#include "cli/boards/lookup.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "cli/client/terminal.hpp"
#include "cli/experiments/lookup.hpp"
#include "common/base/crypto.hpp"
#include "master/core/model/task_names.hpp"

namespace tbhub::cli {
namespace {

/// A search takes only so many words, and the first is enough to narrow the list.
std::vector<Json> candidates_for(const Client& client, const std::string& reference) {
  return client.get("/tensorboards?search=" + http::percent_encode(reference.substr(0, reference.find(' '))))
      .at("tensorboards");
}

[[noreturn]] void throw_no_such_board(const Client& client, const std::string& reference) {
  client.require_id_prefix(lower(reference), "board");
  Strings names;
  const Json newest = client.get("/tensorboards?limit=200");
  for (const Json& board : newest.at("tensorboards")) names.push_back(board.at("name"));
  std::string advice = "`tbhub list` shows them";
  if (const std::optional<std::string> meant = likely_meant(reference, names)) {
    advice = fmt::format("did you mean {}?", quote(*meant));
  } else if (similar_experiment_name(client, reference) == reference) {
    advice = "that is an experiment, so use `tbhub start` to view it, or `tbhub experiment` to change it";
  } else if (exists_here(reference)) {
    advice = fmt::format("`tbhub start {}` makes or finds the board on that folder", shell_word(reference));
  }
  throw Error(Code::NotFound, "no board has the name or ID {}; {}", quote(reference), advice);
}

}  // namespace

bool has_board_named(const Client& client, const std::string& name) {
  return std::ranges::any_of(candidates_for(client, name), [&name](const Json& board) {
    return equal_ignoring_case(text_of(board.at("name")), name);
  });
}

std::string find_board_id(const Client& client, const std::string& reference, Whose whose) {
  std::string wanted = lower(trim(reference));
  if (looks_like_uuid(wanted)) return wanted;
  for (const std::string_view part : split(wanted, '/')) {
    // At a board's own host, the ID is the first label.
    const std::string_view label = part.substr(0, part.find('.'));
    if (wanted.starts_with("http") && looks_like_uuid(label)) return std::string(label);
  }
  if (wanted.empty() || parse_integer(wanted)) client.require_id_prefix(wanted, "board");
  std::vector<Json> matches = candidates_for(client, wanted);
  std::erase_if(matches, [&wanted](const Json& board) {
    return lower(text_of(board.at("name"))) != wanted &&
           (wanted.size() < kMinIdPrefixLength || !text_of(board.at("id")).starts_with(wanted));
  });
  client.prefer_own(matches);
  if (matches.empty()) throw_no_such_board(client, reference);
  if (matches.size() > 1) {
    throw Error(Code::InvalidArgument,
                "{} fits {} boards, such as {} of {} and {} of {}; give more of the ID", quote(reference),
                matches.size(), text_of(matches[0].at("id")), owner_of(matches[0]),
                text_of(matches[1].at("id")), owner_of(matches[1]));
  }
  // A name that the master made up is unique in the cluster.
  std::string id = matches.front().at("id");
  if (whose == Whose::Own && !id.starts_with(wanted) && !master::is_random_task_name(wanted))
    client.require_own(matches.front(), "board");
  return id;
}

}  // namespace tbhub::cli
