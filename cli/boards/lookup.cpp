#include "cli/boards/lookup.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "cli/client/terminal.hpp"
#include "common/base/crypto.hpp"
#include "master/core/model/task_names.hpp"

namespace tbhub::cli {
namespace {

[[noreturn]] void throw_no_such_board(const Client& client, const std::string& reference) {
  client.require_id_prefix(lower(reference), "board");
  Strings names;
  const Json newest = client.get("/tensorboards?limit=200");
  for (const Json& board : newest.at("tensorboards")) names.push_back(board.at("name"));
  std::string advice = "`tbhub list` shows them";
  if (const std::optional<std::string> meant = likely_meant(reference, names)) {
    advice = fmt::format("did you mean {}?", quote(*meant));
  } else if (exists_here(reference)) {
    advice = fmt::format("`tbhub start {}` makes or finds the board on that folder", shell_word(reference));
  }
  throw Error(Code::NotFound, "no board has the name or ID {}; {}", quote(reference), advice);
}

}  // namespace

std::string find_board_id(const Client& client, const std::string& reference, Whose whose) {
  const std::string wanted = lower(trim(reference));
  if (looks_like_uuid(wanted)) return wanted;
  if (wanted.empty() || parse_integer(wanted)) client.require_id_prefix(wanted, "board");
  // A search takes only so many words, and one is enough to narrow the list.
  std::vector<Json> matches =
      client.get("/tensorboards?search=" + http::percent_encode(wanted.substr(0, wanted.find(' '))))
          .at("tensorboards");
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
