#include "cli/boards/lookup.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"

namespace tbhub::cli {

std::string find_board_id(const Client& client, const std::string& reference) {
  if (looks_like_uuid(reference)) return http::percent_encode(lower(reference));
  const std::string wanted = lower(reference);
  client.require_id_prefix(wanted, "board");
  const Json listing = client.get("/tensorboards?search=" + http::percent_encode(wanted));
  Strings matches;
  for (const Json& board : listing.at("tensorboards")) {
    const std::string id = board.at("id");
    if (board.at("name") == wanted || id.starts_with(wanted)) matches.push_back(id);
  }
  if (matches.empty())
    throw Error(Code::NotFound, "no board has the name or ID {}; `tbhub list` shows them", quote(reference));
  if (matches.size() > 1) {
    throw Error(Code::InvalidArgument, "{} fits {} boards, such as {} and {}; give more of the ID",
                quote(reference), matches.size(), matches[0], matches[1]);
  }
  return matches.front();
}

}  // namespace tbhub::cli
