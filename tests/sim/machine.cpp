#include "tests/sim/machine.hpp"

namespace tbhub::sim {
namespace {

constexpr int kTerminatedCode = 143;
constexpr int kKilledCode = 137;

}  // namespace

void Machine::create(const std::string& id, agent::Kind kind) { containers[id] = {kind, ++serials_}; }

void Machine::start(const std::string& id) {
  require(containers.contains(id) && !containers.at(id).is_started, "only a new container is started", id);
  Container& container = containers.at(id);
  container.is_started = true;
  if (container.kind == agent::Kind::Board) {
    if (world_.mishap(40)) return exit_after(world_.between(1ms, 2s), id, {1});
    const bool hangs = world_.mishap(80);
    if (!hangs) change_after(world_.between(1ms, 2s), id, [](Container& ready) { ready.is_serving = true; });
    return;
  }
  facts_.on_command(id);
  const bool fails = world_.mishap(12);
  if (fails) facts_.harmed_tasks.insert(master::task_of(id));
  change_after(world_.between(1ms, world_.one_in(3) ? 1s : 25s), id, [this, id, fails](Container& done) {
    done.ended = {fails ? 1 : 0};
    facts_.ranks[id].has_succeeded = !fails;
  });
}

void Machine::signal(const std::string& id, bool is_graceful) {
  if (!containers.contains(id) || (is_graceful && world_.one_in(4))) return;
  exit_after(world_.between(1ms, 1s), id, {is_graceful ? kTerminatedCode : kKilledCode});
}

void Machine::save(const std::string& id, const agent::Record& record, bool is_durable) {
  Folder& folder = folders.at(id);
  folder.record = record;
  if (!is_durable) return;
  folder.oldest = record;
  folder.is_synced = true;
}

void Machine::crash_a_container() {
  if (containers.empty()) return;
  const std::string& id = world_.any(containers).first;
  facts_.harmed_tasks.insert(master::task_of(id));
  exit_after({}, id, {kKilledCode, world_.one_in(3)});
}

void Machine::cut_power() {
  // Docker remembers its containers, and a plain process leaves nothing.
  if (world_.one_in(2)) containers.clear();
  for (auto& [id, container] : containers) {
    if (container.is_started && !container.ended) container.ended = {kKilledCode};
  }
  for (auto& [id, folder] : folders) {
    facts_.harmed_tasks.insert(master::task_of(id));
    if (world_.one_in(2)) folder.record = folder.oldest;
    if (world_.one_in(6)) folder.record.reset();
  }
  std::erase_if(folders, [this](const auto& entry) { return !entry.second.is_synced && world_.one_in(4); });
}

void Machine::replace_disk() {
  cut_power();
  containers.clear();
  folders.clear();
}

void Machine::change_after(Duration delay, const std::string& id, std::function<void(Container&)> change) {
  world_.after(delay, [this, id, serial = containers.at(id).serial, apply = std::move(change)] {
    const auto found = containers.find(id);
    if (found == containers.end()) return;
    Container& container = found->second;
    if (container.serial != serial || !container.is_started || container.ended) return;
    apply(container);
    on_change(id);
  });
}

void Machine::exit_after(Duration delay, const std::string& id, agent::event::Ended ended) {
  change_after(delay, id, [ended](Container& container) { container.ended = ended; });
}

}  // namespace tbhub::sim
