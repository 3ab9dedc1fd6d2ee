#pragma once

#include <set>

#include "master/cluster/gateway_client.hpp"
#include "master/cluster/refresher.hpp"

namespace tbhub::master {

/// What a data server says before its summaries.
struct SummariesHead {
  /// A source could not be read to its end, for the reason in `message`.
  bool is_stale = false;
  /// The message may also say why a source is empty.
  std::string message;
  /// An import has left out the event files that lie in the source's own folder.
  bool skips_top = false;
  std::size_t trials = 0;
};

/// Gets trials' summaries from data servers. Calls block, and throw.
class SummaryFetcher {
 public:
  SummaryFetcher(Links& links, Refresher& refresher, const Directory& directory)
      : links_(links), refresher_(refresher), directory_(directory) {}

  /// The lines come a few at a time, so that a large sweep takes little memory.
  using Take = std::function<void(const SummariesHead& head, const std::vector<Json>& lines)>;
  /// Has the agent open a reader for as long as the call takes. The order's `reader_id` is filled in here.
  SummariesHead from_agent(const Agent& agent, protocol::OpenReader order, const std::string& query,
                           const Take& take);
  /// Waits for the board to run, unless it stays in the queue.
  SummariesHead from_board(const std::string& board_id, const std::string& query, const Take& take);

  struct Candidates {
    /// The agents that have the place, and can open a reader.
    std::vector<AgentPtr> agents;
    /// If there are none, this says whether a board in a pod could read it.
    bool needs_board = false;
  };
  /// Looks among the agents of these pools. `silent` holds those that have failed to answer, and which are
  /// not asked again.
  Candidates find_agents(const protocol::Stat& place, const Strings& pools, std::set<std::string>& silent);

  /// Whether the agent has been told to open this reader, and not yet to close it. Never blocks.
  [[nodiscard]] bool has_reader(const std::string& agent_id, const std::string& reader_id) const;
  /// Ends the calls that are under way, and all later ones.
  void stop() { stop_.request_stop(); }

 private:
  SummariesHead fetch(const GatewayClient& gateway, const std::string& query, const Take& take);

  Links& links_;
  Refresher& refresher_;
  const Directory& directory_;
  std::stop_source stop_;
  mutable Mutex mutex_;
  /// The agents' IDs by those of their readers.
  std::map<std::string, std::string> readers_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::master
