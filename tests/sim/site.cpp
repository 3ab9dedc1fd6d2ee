#include "tests/sim/site.hpp"

#include "tests/sim/promises.hpp"

namespace tbhub::sim {

using namespace master;

namespace {

Policy draw_policy(World& world) {
  const auto limit = [&world](std::int64_t least, std::size_t spread, std::int64_t unit = 1) {
    const std::int64_t most = (least + static_cast<std::int64_t>(world.below(spread))) * unit;
    return world.one_in(2) ? std::optional(most) : std::nullopt;
  };
  return {.tensorboard_timeout = 20s,
          .allowed_paths = {kSharedRoot, kLocalRoot},
          .writable_paths = {kSharedRoot},
          .user_quota = {limit(1, 3), limit(4, 8, kGiB)},
          .workspace_quota = {limit(2, 3), limit(6, 8, kGiB)},
          .jobs = {.enabled = true,
                   .user_quota = {limit(1, 2), limit(1, 3)},
                   .workspace_quota = {limit(1, 3), limit(2, 3)}},
          .defaults = {.memory = 2 * kGiB, .memory_reservation = 512 * kMiB, .start_timeout = 15s},
          .pools = {{"default", {kSlotsPerAgent, world.between(3s, 25s)}}}};
}

OrganisationPtr make_organisation() {
  Organisation organisation{.workspaces = {{kSharedWorkspaceId, {.id = kSharedWorkspaceId, .name = "lab"}}}};
  for (int id = 1; id <= kUsers; ++id) {
    organisation.users[id] =
        std::make_shared<User>(User{.id = id,
                                    .name = fmt::format("user{}", id),
                                    .admin = id == 1,
                                    .memberships = {{kSharedWorkspaceId, {Role::Editor}}}});
  }
  return std::make_shared<Organisation>(std::move(organisation));
}

protocol::AgentInfo info_with(Strings gpus) {
  return {.pool = "default",
          .memory_bytes = 6 * kGiB,
          .shared_roots = {kSharedRoot},
          .local_roots = {kLocalRoot},
          .jobs = {.cpus = 3, .gpus = std::move(gpus), .is_confining = true}};
}

}  // namespace

Site::Site(World& own_world) : world(own_world), settings{draw_policy(world), make_organisation()} {
  for (int number = 1 + static_cast<int>(world.below(3)); number > 0; --number)
    masters.emplace_back(world, database, number, settings);
  const SimulatedAgent::Hooks hooks{
      .dial = [this](const std::string& id,
                     const std::shared_ptr<Link>& link) { return world.any(masters).accept(id, link); },
      .refused = [this](const event::AgentAwaitsUpgrade& dial) { ask(dial); },
      .gateway_closed =
          [this](const std::string& allocation_id) { on_gateway_closed(task_of(allocation_id)); }};
  agents.emplace_back(world, facts, "a", info_with({"0", "1"}), hooks);
  agents.emplace_back(world, facts, "b", info_with({"0"}), hooks);
  agents.emplace_back(world, facts, "c", info_with({}), hooks);

  database.on_board_change = [this](const Board& before, const Board& after) {
    check_board_change(before, after, settings.policy, facts, world);
  };
  database.on_job_change = [this](const Job& before, const Job& after) {
    check_job_change(before, after, facts, world);
  };
  database.after_change = [this] {
    check_capacity(database, settings.policy);
    require(are_quotas_kept(database, settings.policy), "no quota is exceeded", "by the live tasks");
    after_commit();
  };
  facts.on_command = [this](const std::string& allocation_id) {
    ++world.totals.commands;
    ++facts.ranks[allocation_id].runs;
    check_command(allocation_id, database, facts);
  };
}

void Site::ask(event::Event event, const SimulatedMaster::Done& done) {
  const std::size_t first = world.below(masters.size());
  for (std::size_t step = 0; step < masters.size(); ++step) {
    SimulatedMaster& candidate = masters[(first + step) % masters.size()];
    if (candidate.leads()) return candidate.post(std::move(event), done);
  }
  if (done) done(nullptr);
}

void Site::announce(const event::Event& event) {
  for (SimulatedMaster& one : masters) {
    if (one.leads()) one.post(event);
  }
}

void Site::view(const std::string& board_id) {
  SimulatedMaster& entry = world.any(masters);
  if (!entry.is_up()) return;
  if (const auto found = entry.routes.find(board_id); found != entry.routes.end()) {
    const SimulatedMaster::Route& route = found->second;
    if (std::ranges::find(agents, route.agent_id, &SimulatedAgent::id)
            ->serve(route.instance, route.allocation_id)) {
      world.trace("{} serves", route.allocation_id);
      facts.served_at[route.allocation_id] = world.now();
      return entry.note_activity(board_id);
    }
  }
  const auto row = database.boards.find(board_id);
  if (row != database.boards.end() && (row->second.exit_reason == ExitReason::Idle || world.mishap(4)))
    ask(event::Wake{board_id});
}

Task Site::new_task(std::string id) {
  const int owner_id = 1 + static_cast<int>(world.below(kUsers));
  return {.id = id,
          .name = std::move(id),
          .owner_id = owner_id,
          .owner_name = settings.organisation->user(owner_id)->name,
          .workspace_id = world.one_in(2) ? kSharedWorkspaceId : kDefaultWorkspaceId};
}

}  // namespace tbhub::sim
