#include "tests/sim/users.hpp"

#include "tests/sim/promises.hpp"

namespace tbhub::sim {

using namespace master;

void Client::request(event::Event event, std::function<void(const Receipt&)> acknowledged) {
  is_waiting_ = true;
  site_.ask(std::move(event), [this, then = std::move(acknowledged)](const Receipt* receipt) {
    is_waiting_ = false;
    if (receipt != nullptr && then) then(*receipt);
    check();
  });
}

BoardClient::BoardClient(Site& site, int number)
    : Client(site), wanted_{site.new_task(fmt::format("board{}", number))}, watches_(world_.one_in(2)) {
  wanted_.launch_keys = {{wanted_.name}};
  wanted_.sources = {{.uri = join_path(kSharedRoot, wanted_.name)}};
  wanted_.config = {.max_runtime = world_.one_in(8) ? 30s : 0s, .pool = "default"};
  wanted_.fingerprint = wanted_.name;
}

void BoardClient::launch() {
  // Each attempt would make a board of its own, but for the key.
  wanted_.id = fmt::format("{}-{}", wanted_.name, ++attempts_);
  request(event::Launch{.board = wanted_, .may_sleep = world_.one_in(8)},
          [this](const Receipt& receipt) { board_id_ = receipt.board_id; });
}

void BoardClient::make_request() {
  if (board_id_.empty()) return launch();
  const auto row = site_.database.boards.find(board_id_);
  if (row != site_.database.boards.end() && world_.one_in(6)) change(row->second);
}

void BoardClient::change(const Board& row) {
  const Location on_one_agent{.agents = {world_.any(site_.agents).id}};
  switch (world_.below(15)) {
    case 0:
    case 1:
    case 2:
      return request(event::Kill{board_id_, row.owner_name},
                     [this](const Receipt& /*receipt*/) { has_killed_ = true; });
    case 3:
    case 4:
    case 5:
    case 6:
      has_killed_ = false;
      return request(event::Restart{board_id_, row.owner_name});
    case 7: {
      if (may_have_deleted_) return;
      has_killed_ = false;
      Board again = wanted_;
      again.id = fmt::format("{}-{}", wanted_.name, ++attempts_);
      again.launch_keys = {{again.id}};
      again.fingerprint = row.fingerprint;
      return request(event::Launch{again, true}, [this](const Receipt& receipt) {
        require(receipt.reused && receipt.board_id == board_id_, "a launch reuses the same board", board_id_);
      });
    }
    case 8:
      return request(event::Share{board_id_});
    case 9:
      return request(event::SetPriority{board_id_, static_cast<int>(world_.below(3))});
    case 10:
      return request(event::SetSources{board_id_,
                                       row.owner_name,
                                       row.fingerprint,
                                       {{.uri = join_path(kLocalRoot, row.name), .location = on_one_agent}}});
    case 11:
      return request(event::Located{board_id_, {{row.sources.front().uri, on_one_agent}}});
    case 12:
      may_have_deleted_ = may_have_deleted_ || has_killed_;
      if (has_killed_) request(event::Prune{{board_id_}, world_.now()});
      return;
    case 13:
      return request(event::Rename{board_id_, row.owner_name, row.name, "described"});
    default:
      may_have_deleted_ = true;
      return request(event::Delete{board_id_});
  }
}

void BoardClient::view() {
  if (!board_id_.empty() && (watches_ || world_.mishap(15))) site_.view(board_id_);
}

void BoardClient::check() const {
  const auto& boards = site_.database.boards;
  const auto first = boards.lower_bound(wanted_.name);
  const auto is_mine = [&](auto row) { return row != boards.end() && row->second.name == wanted_.name; };
  require(!is_mine(first) || !is_mine(std::next(first)), "a repeated launch makes one board", wanted_.name);
  if (board_id_.empty() || may_have_deleted_) return;
  require(is_mine(first) && first->first == board_id_, "an acknowledged launch is never lost", board_id_);
  const ExitReason reason = first->second.exit_reason;
  require(!has_killed_ || (reason != ExitReason::None && reason != ExitReason::Idle),
          "a killed board stays dead", board_id_);
}

void BoardClient::check_converged() const {
  const Database& database = site_.database;
  const auto row = database.boards.lower_bound(wanted_.name);
  if (row == database.boards.end() || row->second.name != wanted_.name) return;
  const Board& board = row->second;
  require(board.allocations.size() == 1, "it converges on one allocation", board.id);
  if (board.current().state == AllocationState::Queued) {
    // Only a board whose logs lie on one agent may find no room.
    const Strings& hosts = board.sources.front().location.agents;
    const auto is_there = [&](const auto& other) {
      return other.second.current().holds_slot() && contains(hosts, other.second.current().agent_id);
    };
    require(std::ranges::count_if(database.boards, is_there) == kSlotsPerAgent,
            "it converges, with no board queued for which there is room", board.id);
  } else if (!watches_ || board_id_.empty()) {
    require(board.at_rest(), "it converges, with no idle board running", board.id);
  } else if (board.exit_reason == ExitReason::Idle) {
    require(!are_quotas_kept(database, site_.settings.policy, &board),
            "it converges, with watched boards awake", board.id);
  } else if (board.exit_reason == ExitReason::None) {
    require(world_.now() - site_.facts.served_at[board.current().id()] < 5s,
            "it converges, with watched boards serving", board.id);
  }
}

JobClient::JobClient(Site& site, int number)
    : Client(site), wanted_{site.new_task(fmt::format("job{}", number))} {
  const auto draw = [this](std::size_t count) { return static_cast<int>(world_.below(count)); };
  const JobPlace output{kSharedRoot, wanted_.id};
  JobSpec spec{.groups = {{.count = 1 + draw(2),
                           .cpus = 1.0 + draw(2),
                           .memory_bytes = (1 + draw(2)) * kGiB,
                           .gpus = draw(3) / 2}},
               .timeout = world_.one_in(6) ? 10s : 0s,
               .pool = "default",
               .priority = draw(3),
               .output = output,
               .logs = output,
               .needs_confinement = true,
               .vertex_parent = world_.one_in(6) ? "projects/p/locations/l" : ""};
  if (world_.one_in(4)) spec.groups.push_back({.cpus = 1, .memory_bytes = kGiB});
  spec.experiment_id = number + 1;
  wanted_.spec = std::make_shared<JobSpec>(std::move(spec));
}

void JobClient::make_request() {
  const std::string& id = wanted_.id;
  if (!is_submitted_) {
    if (world_.one_in(4)) return request(event::Submit{.job = wanted_, .is_dry_run = true});
    return request(event::Submit{wanted_}, [this](const Receipt& /*receipt*/) { is_submitted_ = true; });
  }
  const auto row = site_.database.jobs.find(id);
  if (row == site_.database.jobs.end() || !world_.one_in(row->second.ended_at ? 16 : 4)) return;
  switch (world_.below(7)) {
    case 0:
      return request(event::Cancel{id, wanted_.owner_name},
                     [this](const Receipt& /*receipt*/) { has_cancelled_ = true; });
    case 1:
      may_have_deleted_ = true;
      if (world_.one_in(2)) return request(event::DeleteTrials{wanted_.spec->experiment_id});
      return request(event::DeleteJobs{{id}});
    case 2:
      if (world_.one_in(2)) return request(event::FoundNonFinite{id, {"loss", 1, "NaN"}});
      return request(event::SetMonitored{id, world_.one_in(2)});
    case 3:
      return request(
          event::CancelCapture{id, static_cast<int>(row->second.captures.size()), wanted_.owner_name});
    case 4:
      return request(event::RenameExperiment{wanted_.spec->experiment_id, "renamed", "renamed-1"});
    default:
      return request(event::StartCapture{id, {.order = {.steps = 1, .timeout_us = Duration(10s).count()}}});
  }
}

void JobClient::check() const {
  if (!is_submitted_ || may_have_deleted_) return;
  const auto row = site_.database.jobs.find(wanted_.id);
  require(row != site_.database.jobs.end(), "an acknowledged job is never lost", wanted_.id);
  require(!has_cancelled_ || row->second.exit_reason != ExitReason::None, "a cancelled job stops",
          wanted_.id);
}

void JobClient::check_converged() const {
  const auto row = site_.database.jobs.find(wanted_.id);
  require(row == site_.database.jobs.end() || row->second.ended_at, "it converges, with every job ended",
          wanted_.id);
}

}  // namespace tbhub::sim
