#include <nlohmann/json.hpp>

#include "master/boards/config/source_list.hpp"
#include "master/boards/selection.hpp"
#include "master/boards/views.hpp"
#include "master/http/replies.hpp"

// The status of a board's sources, and changes to the list.
namespace tbhub::master {
namespace {

constexpr int kMaxTries = 20;

/// `edit` gets the current board, and is called again if another request changed the board first.
void change_sources(const BoardServices& services, const Call& call,
                    const std::function<std::vector<Source>(const Board&)>& edit) {
  for (int tries = 1;; ++tries) {
    const BoardPtr board = call.board();
    if (board->keeps_upload()) {
      throw Error(
          Code::FailedPrecondition,
          "this board shows only what it keeps; `tbhub start {} SOURCE` shows that beside another source",
          shell_word(std::string(kUploadScheme) + board->name));
    }
    try {
      services.control.call(event::SetSources{board->id, call.user().name, board->fingerprint, edit(*board)});
      return;
    } catch (const Error& error) {
      if (error.code() != Code::AlreadyExists || tries == kMaxTries) throw;
    }
  }
}

/// A board reads with its owner's rights, and a colleague must not borrow those.
void require_own_right(const Call& call, const Board& added) {
  if (added.owner_id == call.user().id || call.user().admin) return;
  const Permissions own = call.permissions({call.user().id, added.workspace_id});
  own.require_sources(added.sources);
  const auto is_read_as_owner = [](const Source& source) {
    return source.experiment_id == 0 && !source.is_upload();
  };
  if (own.account() != call.permissions(added.ownership()).account() &&
      std::ranges::any_of(added.sources, is_read_as_owner)) {
    throw Error(
        Code::PermissionDenied,
        "this board reads with its owner's Unix account, so only they may add to it; start one of your own");
  }
}

http::Response get_sources(const Call& call) { return reply({{"sources", source_statuses(*call.board())}}); }

http::Response add_board_sources(const BoardServices& services, const Call& call) {
  const BoardPtr target = call.board();
  const Setting body = call.body();
  body.allow_keys({"sources", "experimentIds", "trialIds", "top", "include", "exclude"});
  Strings notes;
  Board added = *target;
  added.sources = read_selection(services, call, body, added.config, notes).sources;
  require_own_right(call, added);
  LocatedPaths located = locate_allowed(services, call, added);
  for (Source& source : added.sources) {
    source.location = located.locations[source.uri];
    if (call.user().id != added.owner_id) source.added_by = call.user().id;
  }
  change_sources(services, call,
                 [&added](const Board& board) { return add_sources(board.sources, added.sources); });
  call.audit("board.add_sources", label_of(*target), uris_of(added.sources));
  return reply(
      {{"sources", source_statuses(*call.board())}, {"sourceWarnings", located.warnings}, {"notes", notes}});
}

http::Response remove_board_sources(const BoardServices& services, const Call& call) {
  const Strings references = call.query().all("source");
  if (references.empty()) throw Error(Code::InvalidArgument, "say which to remove, as ?source=NAME");
  change_sources(services, call,
                 [&references](const Board& board) { return remove_sources(board.sources, references); });
  call.audit("board.remove_sources", label_of(*call.board()), join(references, ", "));
  return get_sources(call);
}

}  // namespace

RouteTable<BoardServices> source_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/tensorboards/{id}/sources", Viewer, Inline, Retry}, get_sources},
      {{"POST", "/api/v1/tensorboards/{id}/sources", Editor, AskAgent, Fail}, add_board_sources},
      {{"DELETE", "/api/v1/tensorboards/{id}/sources", Editor, AskAgent, Fail}, remove_board_sources},
  };
}

}  // namespace tbhub::master
