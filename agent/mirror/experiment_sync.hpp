#pragma once

#include "agent/mirror/source_sync.hpp"
#include "agent/paths/rules.hpp"
#include "common/base/time.hpp"
#include "common/protocol/feed.hpp"

namespace tbhub::agent {

/// Asks the master's feed. It blocks, and throws if the answer is not whole.
using FetchFeed = std::function<void(protocol::FeedRequest request,
                                     const std::function<void(const protocol::TrialUpdate&)>& take,
                                     const std::stop_token& stop)>;

/// Makes each trial of an experiment a run: its own event files, and one more with what the master stores.
class ExperimentSync final : public Sync {
 public:
  ExperimentSync(protocol::SourceSpec source, PathRules rules, FetchFeed fetch, Tree& tree);

  Result pass(const std::stop_token& stop) override;
  std::optional<Result> refresh(const std::stop_token& stop) override;
  [[nodiscard]] bool has_events() const override { return has_events_; }

 private:
  struct Run {
    /// Zero while the stored file is not whole.
    std::int64_t revision = 0;
    std::int64_t stored_bytes = 0;
    std::string logs;
    std::unique_ptr<SourceSync> files;
    protocol::SourceStatus files_status;
    bool has_news = false;
  };

  void fetch(const std::stop_token& stop);
  void apply(const protocol::TrialUpdate& update);
  Result copy_files(bool of_all_trials, const std::stop_token& stop);

  protocol::SourceSpec source_;
  PathRules rules_;
  FetchFeed fetch_;
  Tree& tree_;
  std::map<int, Run> runs_;
  Time fetched_at_;
  std::string feed_problem_;
  bool needs_reload_ = false;
  std::atomic<bool> has_events_ = false;
};

}  // namespace tbhub::agent
