// A board's sources: how they stand, and changes to the list.
#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"
#include "master/api/selection.hpp"
#include "master/core/model/sources.hpp"

namespace tbhub::master::api {
namespace {

constexpr int kMaxTries = 20;

/// `edit` works on the board as it stands, and is called again if another request got in first.
void change_sources(const Call& call, const std::function<std::vector<Source>(const Board&)>& edit) {
  for (int tries = 1;; ++tries) {
    const BoardPtr board = call.board();
    try {
      call.master.control.call(
          event::SetSources{board->id, call.user().name, board->fingerprint, edit(*board)});
      return;
    } catch (const Error& error) {
      if (error.code() != Code::AlreadyExists || tries == kMaxTries) throw;
    }
  }
}

/// A board reads with its owner's rights, and a colleague must not borrow those.
void require_own_right(const Call& call, const Board& added) {
  if (added.owner_id == call.user().id || call.user().admin) return;
  const Allowance own = call.allowance({call.user().id, added.workspace_id});
  own.require_sources(added.sources);
  const auto is_read_as_owner = [](const Source& source) { return source.experiment_id == 0; };
  if (own.account() != call.allowance(added.ownership()).account() &&
      std::ranges::any_of(added.sources, is_read_as_owner)) {
    throw Error(
        Code::PermissionDenied,
        "this board reads with its owner's Unix account, so only they may add to it; start one of your own");
  }
}

}  // namespace

http::Response get_sources(const Call& call) { return reply({{"sources", source_statuses(*call.board())}}); }

http::Response add_board_sources(const Call& call) {
  const BoardPtr target = call.board();
  const Setting body = call.body();
  body.allow_keys({"sources", "experimentIds", "trialIds", "top", "include", "exclude"});
  Strings notes;
  Board added = *target;
  added.sources = read_selection(call, body, added.config, notes).sources;
  require_own_right(call, added);
  Findings findings = locate_allowed(call, added);
  for (Source& source : added.sources) {
    source.location = findings.locations[source.uri];
    if (call.user().id != added.owner_id) source.added_by = call.user().id;
  }
  change_sources(call, [&added](const Board& board) { return add_sources(board.sources, added.sources); });
  call.audit("board.add_sources", label_of(*target), uris_of(added.sources));
  return reply(
      {{"sources", source_statuses(*call.board())}, {"sourceWarnings", findings.warnings}, {"notes", notes}});
}

http::Response remove_board_sources(const Call& call) {
  const Strings references = call.query().all("source");
  if (references.empty()) throw Error(Code::InvalidArgument, "say which to remove, as ?source=NAME");
  change_sources(call,
                 [&references](const Board& board) { return remove_sources(board.sources, references); });
  call.audit("board.remove_sources", label_of(*call.board()), join(references, ", "));
  return get_sources(call);
}

}  // namespace tbhub::master::api
