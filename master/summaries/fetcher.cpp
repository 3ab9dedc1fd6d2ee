#include "master/summaries/fetcher.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/base/pause.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kReaderTimeout = 30s;
constexpr Duration kStatTimeout = 2s;
constexpr Duration kBoardStartTimeout = 10min;
constexpr Duration kBoardCheckInterval = 50ms;
constexpr Duration kBoardQueueTimeout = 10s;
/// A running board that gets a hint has polled its sources within this time.
constexpr Duration kBoardPollTime = 1500ms;
constexpr Duration kSummariesTimeout = 4h;
constexpr std::size_t kMaxSummaryBytes = 16 * kMiB;
constexpr std::size_t kSummaryBatchBytes = 1 * kMiB;

}  // namespace

SummaryFetcher::Candidates SummaryFetcher::find_agents(const protocol::Stat& place, const Strings& pools,
                                                       std::set<std::string>& silent) {
  const std::string& uri = place.paths.front();
  const bool is_path = uri.starts_with('/');
  std::vector<AgentPtr> all = directory_.agents();
  std::ranges::stable_partition(all, &Agent::enabled);
  Candidates found;
  for (bool has_shared = false; const AgentPtr& agent : all) {
    // An order about a store carries the store's key, so a disabled agent never gets one.
    if (!agent->connected || !contains(pools, agent->info.pool) ||
        !(is_path ? agent->covers(uri) : agent->enabled))
      continue;
    // An agent without a gateway of its own runs its boards as pods.
    if (agent->info.gateway_port == 0) {
      found.needs_board = true;
    } else if ((is_path && !agent->shares(uri)) || !std::exchange(has_shared, true)) {
      found.agents.push_back(agent);
    }
  }
  if (found.agents.size() < 2) return found;
  std::map<std::string, protocol::MasterMessage> questions;
  for (const AgentPtr& agent : found.agents) {
    if (!silent.contains(agent->id)) questions[agent->id] = place;
  }
  Links::Answers answers = links_.ask(std::move(questions), kStatTimeout, stop_.get_token());
  // Where no agent has the folder, one is still asked, and says what is wrong.
  const AgentPtr first = found.agents.front();
  std::erase_if(found.agents, [&](const AgentPtr& agent) {
    const std::vector<protocol::PathStatus>& paths = answers[agent->id].paths;
    if (paths.empty()) silent.insert(agent->id);
    return paths.empty() || paths.front().state != protocol::PathState::Folder;
  });
  if (found.agents.empty()) found.agents.push_back(first);
  return found;
}

SummariesHead SummaryFetcher::from_agent(const Agent& agent, protocol::OpenReader order,
                                         const std::string& query, const Take& take) {
  const std::string id = order.reader_id = "reader-" + random_uuid();
  Lock lock(mutex_);
  readers_[id] = agent.id;
  lock.unlock();
  const std::shared_ptr<void> closer(nullptr, [&](void* /*none*/) {
    links_.send(agent.id, protocol::CloseReader{id});
    const Lock held(mutex_);
    readers_.erase(id);
  });
  const std::vector<protocol::PathStatus> opened =
      links_.ask({{agent.id, std::move(order)}}, kReaderTimeout, stop_.get_token())[agent.id].paths;
  if (opened.empty() || opened.front().state != protocol::PathState::Folder) {
    throw Error(Code::Unavailable, "agent {} cannot read the event files: {}", agent.id,
                opened.empty() ? "it does not answer" : opened.front().message);
  }
  return fetch({address_of(gateway_of(agent.info)), agent.info.gateway_secret, id}, query, take);
}

SummariesHead SummaryFetcher::from_board(const std::string& board_id, const std::string& query,
                                         const Take& take) {
  if (const BoardPtr running = directory_.board(board_id); running && running->gateway) {
    refresher_.page_loaded(board_id);
    pause(stop_.get_token(), kBoardPollTime);
  }
  for (const Time began = now(); now() - began < kBoardStartTimeout;) {
    const BoardPtr board = directory_.board(board_id);
    if (board && board->gateway) return fetch(GatewayClient::of(*board), query, take);
    if (!board || board->at_rest()) {
      throw Error(Code::Unavailable, "the board that was to read the event files has ended: {}",
                  board ? first_line(board->exit_message) : "it was deleted");
    }
    if (board->current().state == AllocationState::Queued && now() - began > kBoardQueueTimeout)
      throw Error(Code::Unavailable, "the board that is to read the event files is {}", board->wait_reason);
    if (!pause(stop_.get_token(), kBoardCheckInterval)) break;
  }
  throw Error(Code::Unavailable,
              "the board that is to read the event files has not started; `tbhub list` says why");
}

SummariesHead SummaryFetcher::fetch(const GatewayClient& gateway, const std::string& query,
                                    const Take& take) {
  std::optional<SummariesHead> head;
  std::vector<Json> batch;
  std::size_t batch_bytes = 0;
  LineSplitter lines(kMaxSummaryBytes);
  const auto on_body = [&](std::string_view bytes) {
    for (const std::string& text : lines.feed(bytes)) {
      Json line = parse_json(text, kMaxSentValues);
      if (!head) {
        head = {line.at("isStale"), line.at("message"), line.at("skipsTop"), line.at("trials")};
        continue;
      }
      batch.push_back(std::move(line));
      batch_bytes += text.size();
      if (batch_bytes < kSummaryBatchBytes) continue;
      take(*head, std::exchange(batch, {}));
      batch_bytes = 0;
    }
  };
  gateway.get("true", "/summaries?" + query,
              {.timeout = kSummariesTimeout, .stop = stop_.get_token(), .on_body = on_body});
  if (!head) throw Error(Code::Unavailable, "the data server has sent no summaries");
  if (!batch.empty()) take(*head, batch);
  return *head;
}

bool SummaryFetcher::has_reader(const std::string& agent_id, const std::string& reader_id) const {
  const Lock lock(mutex_);
  const auto found = readers_.find(reader_id);
  return found != readers_.end() && found->second == agent_id;
}

}  // namespace tbhub::master
