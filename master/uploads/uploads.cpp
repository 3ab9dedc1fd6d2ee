#include <nlohmann/json.hpp>

#include "common/protocol/link.hpp"
#include "master/accounts/lookup.hpp"
#include "master/boards/config/board_config.hpp"
#include "master/boards/making.hpp"
#include "master/boards/views.hpp"
#include "master/http/replies.hpp"
#include "master/uploads/routes.hpp"

namespace tbhub::master {
namespace {

constexpr std::ptrdiff_t kMaxUploadsPerUser = 1000;
constexpr std::size_t kUploadFilesPerPage = 10000;
constexpr std::size_t kMaxOriginBytes = 5000;
constexpr std::size_t kShownOriginBytes = 200;

BoardPtr keeper_named_by(const Call& call) {
  BoardPtr board = call.board();
  if (!board->keeps_upload())
    throw Error(Code::NotFound, "the board {} is no upload and no snapshot", quote(board->name));
  return board;
}

Json upload_object(const UploadServices& services, const Call& call, const BoardView& board,
                   const Upload& upload) {
  const bool is_copying = upload.state == UploadState::Copying;
  const Snapshotter::Progress progress = services.snapshotter.progress_of(board.id).value_or(
      Snapshotter::Progress{.failure = "the master that was copying it has stopped"});
  const bool has_failed = is_copying && !progress.failure.empty();
  return {{"tensorboard", board_object(call, board)},
          {"state", has_failed ? "failed" : to_string(upload.state)},
          {"message", has_failed ? progress.failure : progress.warning},
          {"bytes", upload.bytes},
          {"totalBytes", is_copying ? progress.total_bytes : upload.bytes},
          {"files", upload.files},
          {"updateTime", format_time(upload.updated_at)}};
}

http::Response upload_reply(const UploadServices& services, const Call& call, const std::string& id) {
  const BoardPtr board = call.directory().board_for(call.caller, id);
  return reply(upload_object(services, call, *board, UploadTable(services.boards.database).of_board(*board)));
}

/// Launches the board of a new upload or snapshot. `board` has its name, workspace and config.
void launch_keeper(const UploadServices& services, const Call& call, Board board, bool is_snapshot,
                   const std::string& origin) {
  const auto is_users = [&call](const BoardPtr& other) {
    return other->owner_id == call.user().id && other->keeps_upload();
  };
  if (std::ranges::count_if(call.directory().boards(), is_users) >= kMaxUploadsPerUser)
    throw Error(Code::FailedPrecondition, "a user may have {} uploads and snapshots; delete one first",
                kMaxUploadsPerUser);
  board.sources = {{.uri = std::string(kUploadScheme) + board.id,
                    .ownership = board.ownership(),
                    .is_snapshot = is_snapshot,
                    .is_incomplete = is_snapshot}};
  launch_asleep(services.boards, call, board);
  UploadTable(services.boards.database).add(board, origin);
  call.audit(is_snapshot ? "snapshot.create" : "upload.create", label_of(board), board.config.description);
}

/// Returns the caller's board of that name or, without a name, their upload from that origin. Null if there
/// is none.
BoardPtr find_upload(const UploadServices& services, const Call& call, const std::string& name,
                     const std::string& origin, std::optional<int> workspace) {
  if (!name.empty()) {
    for (BoardPtr& board : call.directory().boards()) {
      if (board->owner_id == call.user().id && equal_ignoring_case(board->name, name))
        return std::move(board);
    }
  } else if (!origin.empty()) {
    for (const std::string& id : UploadTable(services.boards.database).with_origin(call.user().id, origin)) {
      BoardPtr board = call.directory().board(id);
      if (board && workspace.value_or(board->workspace_id) == board->workspace_id) return board;
    }
  }
  return nullptr;
}

void reopen_upload(const UploadServices& services, const Call& call, const Board& board,
                   std::optional<int> workspace) {
  if (!board.keeps_upload() || board.is_snapshot()) {
    throw Error(Code::AlreadyExists, "{} is {}; choose another name", quote(board.name),
                board.is_snapshot() ? "a snapshot, which never changes" : "a board on other logs");
  }
  if (workspace.value_or(board.workspace_id) != board.workspace_id) {
    throw Error(Code::AlreadyExists,
                "the upload {} is not in that workspace, and cannot move; choose another name",
                quote(board.name));
  }
  require_role(call.caller.role_on(board), Role::Editor);
  UploadTable(services.boards.database).add(board, "");
  call.audit("upload.open", label_of(board));
  if (board.exit_reason == ExitReason::None || call.policy().is_asleep(board)) return;
  try {
    services.boards.control.call(event::Restart{board.id, call.user().name});
  } catch (const Error& error) {
    // The quota on live boards must not keep logs from being stored.
    if (error.code() != Code::ResourceExhausted) throw;
  }
}

http::Response open_upload(const UploadServices& services, const Call& call) {
  std::ignore = upload_root(call.policy());
  const Setting body = call.body();
  body.allow_keys({"name", "origin", "workspaceId", "workspace"});
  const std::optional<int> workspace = with_field(
      "workspaceId", [&] { return chosen_workspace(call, body["workspaceId"], body["workspace"]); });
  const std::string name =
      body["name"].present() ? with_field("name", [&] { return read_board_name(body["name"]); }) : "";
  const std::string origin = printable(body["origin"].text());
  if (origin.size() > kMaxOriginBytes)
    body["origin"].fail(fmt::format("give up to {} bytes", kMaxOriginBytes));

  const Lock lock(*services.opening);
  if (const BoardPtr known = find_upload(services, call, name, origin, workspace)) {
    with_field("name", [&] { reopen_upload(services, call, *known, workspace); });
    return upload_reply(services, call, known->id);
  }
  Board board = new_board(call, call.user());
  if (!name.empty()) board.name = name;
  board.workspace_id = workspace.value_or(kDefaultWorkspaceId);
  board.config.description =
      origin.empty() || origin.size() > kShownOriginBytes ? "an upload" : "uploaded from " + origin;
  // A folder that has gone to a chosen name must not end up there when it is later sent without one.
  launch_keeper(services, call, board, false, name.empty() ? origin : "");
  return upload_reply(services, call, board.id);
}

http::Response take_snapshot(const UploadServices& services, const Call& call) {
  std::ignore = upload_root(call.policy());
  const BoardPtr source = call.board();
  const Setting body = call.body();
  body.allow_keys({"name"});
  if (!Caller::may_share(call.user(), *source))
    throw Error(Code::PermissionDenied,
                "the board shows logs that you may only view; ask an editor of their workspace");
  source->require_complete();
  if (source->exit_reason != ExitReason::None && !call.policy().is_asleep(*source))
    throw Error(Code::FailedPrecondition, "the board has ended; run `tbhub restart {}` first",
                shell_word(source->name));
  Board board = new_board(call, call.user());
  if (body["name"].present()) board.name = with_field("name", [&] { return read_board_name(body["name"]); });
  board.workspace_id = source->workspace_id;
  board.config = {.description = fmt::format("snapshot of {} on {:.10}", source->name, format_time(now())),
                  .tensorboard_args = source->config.tensorboard_args,
                  .memory_bytes = source->config.memory_bytes};
  Strings notes;
  inherit_image(call.permissions(board.ownership()), source->config.image, board.config, notes);
  launch_keeper(services, call, board, true, "");
  services.snapshotter.begin(source->id, call.directory().board_for(call.caller, board.id), call.user().name);
  return upload_reply(services, call, board.id);
}

http::Response list_uploads(const UploadServices& services, const Call& call) {
  const bool wants_all = call.query().flag("all");
  std::vector<BoardPtr> boards = call.visible_boards();
  std::erase_if(boards, [&](const BoardPtr& board) {
    return !board->keeps_upload() || (!wants_all && board->owner_id != call.user().id);
  });
  std::ranges::sort(boards, std::greater(),
                    [](const BoardPtr& board) { return std::tie(board->created_at, board->id); });
  const Page page(call.query(), boards.size());
  std::vector<const Board*> shown;
  for (std::size_t i = page.begin; i < page.end; ++i) shown.push_back(boards[i].get());
  UploadTable table(services.boards.database);
  const std::map<std::string, Upload> uploads = table.of_boards(shown);
  const UploadRules& rules = call.policy().uploads;
  return list_reply(
      "uploads", page,
      [&](std::size_t i) { return upload_object(services, call, *boards[i], uploads.at(boards[i]->id)); },
      {{"enabled", !rules.storage.empty()},
       {"usedBytes", table.bytes_of_user(call.user().id)},
       {"quotaBytes", rules.quota_per_user == 0 ? Json() : Json(rules.quota_per_user)}});
}

http::Response get_upload(const UploadServices& services, const Call& call) {
  return upload_reply(services, call, keeper_named_by(call)->id);
}

/// An editor may add to a colleague's upload, and take nothing away.
void require_may_destroy(const Call& call, const Board& board) {
  if (board.owner_id != call.user().id) require_role(call.caller.role_on(board), Role::Admin);
}

http::Response delete_upload(const UploadServices& services, const Call& call) {
  const BoardPtr board = keeper_named_by(call);
  require_may_destroy(call, *board);
  const Upload upload = UploadTable(services.boards.database).of_board(*board);
  services.storage.delete_files(*board);
  remove_board(services.boards, call, *board);
  services.snapshotter.forget(board->id);
  call.audit(board->is_snapshot() ? "snapshot.delete" : "upload.delete", label_of(*board),
             format_size(upload.bytes));
  return empty_reply();
}

Json stored_file_object(const StoredFile& file) {
  return {{"path", file.path},
          {"size", file.size},
          {"crc32", file.crc32},
          {"partialSize", file.partial_size},
          {"partialCrc32", file.partial_crc32}};
}

http::Response list_upload_files(const UploadServices& services, const Call& call) {
  const std::vector<StoredFile> files =
      UploadTable(services.boards.database)
          .files(keeper_named_by(call)->id, call.query().get("after"), kUploadFilesPerPage);
  Json list = Json::array();
  std::ranges::transform(files, std::back_inserter(list), stored_file_object);
  return reply({{"files", list}, {"hasMore", files.size() == kUploadFilesPerPage}});
}

http::Response write_upload_files(const UploadServices& services, const Call& call) {
  const BoardPtr board = keeper_named_by(call);
  const Batch batch = read_batch(call.request.body);
  if (const auto replaced = std::ranges::find(batch, true, &SentPiece::replaces); replaced != batch.end()) {
    require_may_destroy(call, *board);
    call.audit("upload.replace", label_of(*board), replaced->path);
  }
  Json list = Json::array();
  for (const auto& [file, is_stored, refusal] : services.storage.write(*board, batch, UploadState::Open))
    list.emplace_back(stored_file_object(file)).update({{"stored", is_stored}, {"refusal", refusal}});
  return reply({{"files", list}});
}

http::Response finish_upload(const UploadServices& services, const Call& call) {
  const BoardPtr board = keeper_named_by(call);
  if (UploadTable(services.boards.database).of_board(*board).updated_at >= board->current().queued_at)
    reread_upload(services.boards.control, board->id, call.user().name);
  return upload_reply(services, call, board->id);
}

http::Response give_batch(const UploadServices& services, const Call& call) {
  const std::string agent_id(call.request.headers.get(protocol::kAgentIdHeader));
  return {.headers = {{"Content-Type", "application/octet-stream"}},
          .body = services.storage.take_batch(agent_id, call.request.body)};
}

}  // namespace

RouteTable<UploadServices> upload_routes() {
  using enum Access;
  using enum Failover;
  return {
      {{"POST", "/api/v1/uploads", Editor, Lane::Worker, Fail}, open_upload},
      {{"GET", "/api/v1/uploads", Access::User, Lane::Worker, Retry}, list_uploads},
      {{"GET", "/api/v1/uploads/{id}", Viewer, Lane::Worker, Retry}, get_upload},
      {{"DELETE", "/api/v1/uploads/{id}", Editor, Lane::AskAgent, Fail}, delete_upload},
      {{"GET", "/api/v1/uploads/{id}/files", Editor, Lane::Worker, Retry}, list_upload_files},
      {{"POST", "/api/v1/uploads/{id}/files", Editor, Lane::Upload, Fail, protocol::kMaxBatchBytes + kMiB},
       write_upload_files},
      {{"POST", "/api/v1/uploads/{id}/finish", Editor, Lane::Worker, Retry}, finish_upload},
      {{"POST", "/api/v1/tensorboards/{id}/snapshots", Editor, Lane::Worker, Fail}, take_snapshot},
      {{"POST", protocol::kBatchPath, Access::Agent, Lane::Inline, Fail, kKiB}, give_batch},
  };
}

}  // namespace tbhub::master
