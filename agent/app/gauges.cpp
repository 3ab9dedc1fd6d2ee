#include "agent/app/gauges.hpp"

namespace tbhub::agent {

void Gauges::note_sent(const protocol::AgentMessage& message) {
  const auto* report = std::get_if<protocol::SourcesReport>(&message);
  if (report == nullptr) return;
  std::optional<Time> oldest;
  for (const protocol::SourceStatus& source : report->sources) {
    if (source.synced_at_us > 0)
      oldest = std::min(oldest.value_or(Time::max()), from_micros(source.synced_at_us));
  }
  const Lock lock(mutex_);
  if (const auto found = boards_.find(report->allocation_id); found != boards_.end()) found->second = oldest;
}

void Gauges::note_received(const protocol::MasterMessage& message) {
  const Lock lock(mutex_);
  // The master repeats its order for every board after a `Welcome`.
  if (std::holds_alternative<protocol::Welcome>(message)) boards_.clear();
  if (const auto* run = std::get_if<protocol::Run>(&message)) boards_.try_emplace(run->spec.id);
  if (const auto* release = std::get_if<protocol::Release>(&message)) boards_.erase(release->allocation_id);
}

std::vector<metrics::Gauge> Gauges::readings(Time time) {
  const Lock lock(mutex_);
  Time oldest = time;
  for (const auto& [id, read_at] : boards_) oldest = std::min(oldest, read_at.value_or(time));
  return {{"agent_boards", "The boards on this agent.", static_cast<double>(boards_.size())},
          {"agent_mirror_lag_seconds", "The longest time since a shown source was last read.",
           metrics::seconds(time - oldest)}};
}

}  // namespace tbhub::agent
