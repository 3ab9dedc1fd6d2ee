#include "agent/allocation/table.hpp"

#include "common/base/log.hpp"

namespace tbhub::agent {

Runner::Runner(Host host, WarmPool& pool) : host_(std::move(host)), pool_(pool) {
  make_private_directory(host_.allocations());
  for (const auto& entry : std::filesystem::directory_iterator(host_.allocations())) {
    std::optional<Record> record = load_record(entry.path());
    if (record) {
      std::unique_ptr<Supervisor>& supervisor = supervisors_[record->spec.id];
      supervisor = std::make_unique<Supervisor>(host_, std::move(*record));
    } else {
      std::filesystem::remove_all(entry.path());
    }
  }
  if (!supervisors_.empty()) log::info("allocations adopted: {}", supervisors_.size());
}

Supervisor* Runner::find(const std::string& id) {
  std::erase_if(supervisors_, [](const auto& entry) { return entry.second->finished(); });
  const auto found = supervisors_.find(id);
  return found == supervisors_.end() ? nullptr : found->second.get();
}

Strings Runner::begin_link() {
  const std::lock_guard lock(mutex_);
  Strings ids;
  for (const auto& [id, supervisor] : supervisors_) {
    supervisor->reporter().unsubscribe();
    if (!supervisor->released()) ids.push_back(id);
  }
  return ids;
}

void Runner::handle(const protocol::Run& run) {
  const std::string& id = run.spec.id;
  if (!protocol::is_valid_name(id)) throw Error(Code::InvalidArgument, "{} is no allocation ID", quote(id));
  const std::lock_guard lock(mutex_);
  if (Supervisor* known = find(id)) {
    known->show(run.spec);
    known->refresh();  // word of news may have been lost with the last link
  } else {
    log::debug("starting allocation {}", id);
    // A user with many boards starting gets no warm container, as its replacement would take a second core.
    const std::ptrdiff_t starting = std::ranges::count_if(
        supervisors_, [&run](const auto& entry) { return entry.second->is_starting_for(run.spec.owner_id); });
    supervisors_[id] =
        std::make_unique<Supervisor>(host_, run.spec, pool_.take(run.spec, starting), starting > 0);
  }
  supervisors_[id]->reporter().subscribe(run.logs_received);
}

void Runner::handle(const protocol::Refresh& refresh) {
  const std::lock_guard lock(mutex_);
  if (Supervisor* supervisor = find(refresh.allocation_id)) supervisor->refresh();
}

void Runner::handle(const protocol::Stop& stop) {
  const std::lock_guard lock(mutex_);
  if (Supervisor* supervisor = find(stop.allocation_id)) {
    supervisor->reporter().subscribe(stop.logs_received);
    supervisor->stop(stop.is_graceful);
  } else {
    host_.send(protocol::Report{stop.allocation_id, protocol::Phase::Exited});
  }
}

void Runner::handle(const protocol::LogsStored& news) {
  const std::lock_guard lock(mutex_);
  if (const auto found = supervisors_.find(news.allocation_id); found != supervisors_.end())
    found->second->reporter().handle(news);
}

void Runner::handle(const protocol::Release& release) {
  const std::lock_guard lock(mutex_);
  if (Supervisor* supervisor = find(release.allocation_id)) {
    supervisor->reporter().unsubscribe();
    supervisor->release();
  }
}

void Runner::handle(const protocol::CloseIfIdle& order) const {
  if (const std::optional<protocol::Idleness> answer = host_.gateway.close_if_idle(order))
    host_.send(*answer);
}

protocol::Usage Runner::usage(const std::string& allocation_id) {
  std::unique_lock lock(mutex_);
  const Supervisor* supervisor = find(allocation_id);
  if (supervisor == nullptr) return {};
  const std::string container_id = supervisor->container_id();
  lock.unlock();
  try {
    return host_.runtime.usage(container_id);
  } catch (const std::exception& error) {
    log::debug("cannot measure {}: {}", allocation_id, error.what());
    return {};
  }
}

void Runner::remove_orphans(const std::function<bool(const std::string&)>& is_rank) {
  for (const std::string& id : host_.runtime.list()) {
    std::unique_lock lock(mutex_);
    const auto has_it = [&id](const auto& entry) {
      return entry.second->container_id() == id && !entry.second->finished();
    };
    if (!protocol::is_valid_name(id) || pool_.holds(id) || is_rank(id) ||
        std::ranges::any_of(supervisors_, has_it))
      continue;
    lock.unlock();
    log::info("removing the container {}, of which this agent has no record", id);
    host_.runtime.remove(id);
  }
}

}  // namespace tbhub::agent
