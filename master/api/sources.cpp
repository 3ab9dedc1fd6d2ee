// A board's sources: how they stand, and changes to the list.
#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"
#include "master/api/selection.hpp"
#include "master/model/sources.hpp"

namespace tbhub::master::api {
namespace {

constexpr int kMaxTries = 20;

Json statuses_of(const Board& board) {
  Json list = Json::array();
  for (const Source& source : board.sources) {
    const protocol::SourceStatus status = board.status_of(source);
    Json& object = list.emplace_back(source_object(source));
    object.update(
        {{"state", to_string(status.state)},
         {"message", status.message},
         {"files", status.files},
         {"bytes", status.bytes},
         {"requests", status.requests},
         {"lastSync",
          status.synced_at_us == 0 ? Json() : Json(format_time(from_micros(status.synced_at_us)))}});
  }
  return list;
}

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
  if (own.account() != call.allowance(added.ownership()).account()) {
    throw Error(
        Code::PermissionDenied,
        "this board reads with its owner's Unix account, so only they may add to it; start one of your own");
  }
}

}  // namespace

http::Response get_sources(const Call& call) { return reply({{"sources", statuses_of(*call.board())}}); }

http::Response add_board_sources(const Call& call) {
  const BoardPtr target = call.board();
  const Setting body = call.body();
  body.allow_keys({"sources", "experimentIds", "trialIds", "top", "include", "exclude"});
  Strings notes;
  Board added{.owner_id = target->owner_id, .workspace_id = target->workspace_id, .config = target->config};
  added.sources = read_selection(call, body, added.config, notes).sources;
  require_own_right(call, added);
  Findings findings = locate_allowed(call, added);
  for (Source& source : added.sources) source.location = findings.locations[source.uri];
  change_sources(call, [&added](const Board& board) { return add_sources(board.sources, added.sources); });
  call.audit("board.add_sources", label_of(*target), uris_of(added.sources));
  return reply(
      {{"sources", statuses_of(*call.board())}, {"sourceWarnings", findings.warnings}, {"notes", notes}});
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
