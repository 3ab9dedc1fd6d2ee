#include "master/boards/making.hpp"

#include "common/base/crypto.hpp"
#include "master/boards/config/source_list.hpp"
#include "master/boards/selection.hpp"
#include "master/cluster/pools.hpp"
#include "master/core/model/fingerprint.hpp"
#include "master/core/model/task_names.hpp"
#include "master/logs/log_tables.hpp"

namespace tbhub::master {
namespace {

/// Launches a board that has one source, with the usual pool and priority.
Receipt launch_plain(const BoardServices& services, const Call& call, event::Launch launch) {
  Board& board = launch.board;
  board.config.priority = call.policy().default_priority;
  board.config.pool = choose_pool(call, call.permissions(board.ownership()), "", "");
  board.fingerprint = fingerprint_of(board);
  board.sources.front().location = locate_allowed(services, call, board).locations[board.sources.front().uri];
  const Receipt receipt = services.control.call(launch);
  if (!receipt.reused) call.audit("board.launch", label_of(board), uris_of(board.sources));
  return receipt;
}

}  // namespace

Board new_board(const Call& call, const User& owner) {
  Board board{{.id = random_uuid(), .owner_id = owner.id, .owner_name = owner.name}};
  for (int attempt = 0; board.name.empty() || call.directory().has_board_named(board.name); ++attempt)
    board.name = random_task_name(attempt);
  return board;
}

void inherit_image(const Permissions& permissions, const std::string& image, BoardConfig& config,
                   Strings& notes) {
  if (!config.image.empty() || image.empty()) return;
  if (permissions.allows_image(image)) {
    config.image = image;
  } else {
    notes.push_back(
        fmt::format("the experiment's image {} is not allowed, so the default image is used", quote(image)));
  }
}

Receipt open_board_of(const BoardServices& services, const Call& call, const Experiment& experiment) {
  Board board = new_board(call, *call.organisation()->user(experiment.owner_id));
  board.workspace_id = experiment.workspace_id;
  board.sources = add_sources({}, {source_of(services, call, experiment, {}, board.config)});
  Strings notes;
  inherit_image(call.permissions(board.ownership()), experiment.image, board.config, notes);
  return launch_plain(services, call, {.board = std::move(board), .reuse = true});
}

Receipt open_board_on(const BoardServices& services, const Call& call, const Source& source,
                      int workspace_id) {
  Board board = new_board(call, call.user());
  board.workspace_id = workspace_id;
  board.sources = {source};
  return launch_plain(services, call, {std::move(board)});
}

void launch_asleep(const BoardServices& services, const Call& call, Board board) {
  launch_plain(services, call, {.board = std::move(board), .is_named = true, .may_sleep = true});
}

void remove_board(const BoardServices& services, const Call& call, const Board& board) {
  LogTables(services.database).clear({board.id});
  services.control.call(event::Delete{board.id});
  call.audit("board.delete", label_of(board));
}

}  // namespace tbhub::master
