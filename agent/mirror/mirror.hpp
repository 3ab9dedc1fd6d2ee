#pragma once

#include <condition_variable>
#include <thread>

#include "agent/mirror/joiner.hpp"
#include "agent/mirror/view.hpp"

namespace tbhub::agent {

/// Keeps a board's tree up to date, on a thread that waits for no source. No call blocks.
class Mirror {
 public:
  struct Sources {
    std::vector<protocol::SourceSpec> list;
    PathRules rules;
  };

  /// `scratch` is a folder of its own, beside the tree. `changed` is called from its thread.
  Mirror(Cache& cache, FetchFeed feed, AskVisibility ask, Path tree, Path scratch,
         std::function<void()> changed);

  /// Until the first call, it leaves the tree as it is.
  void show(Sources sources);
  /// A viewer or the master expects news.
  void stir();

  [[nodiscard]] std::vector<protocol::SourceStatus> statuses() const;
  [[nodiscard]] bool first_pass_done() const;
  [[nodiscard]] bool has_events() const;
  /// Whether the loader must start afresh, because of a change since the last call.
  bool take_reload();

 private:
  struct Shown {
    protocol::SourceSpec source;
    std::unique_ptr<View> view;
  };

  void run(const std::stop_token& stop);
  void adopt(Sources sources);
  void update(const std::stop_token& stop);
  Layout lay_out();
  void note_change(bool pass_has_ended);

  Cache& cache_;
  FetchFeed feed_;
  Path scratch_;
  std::function<void()> changed_;

  mutable std::mutex mutex_;
  std::condition_variable_any woken_;
  std::optional<Sources> asked_;
  bool stirred_ = false;
  bool has_news_ = false;
  /// News that a launch waits for.
  bool is_urgent_ = false;
  std::vector<protocol::SourceStatus> statuses_;
  bool has_events_ = false;
  bool needs_reload_ = false;

  // The thread's own.
  Tree tree_;
  Joiner joiner_{scratch_, max_open_event_files()};
  PathRules rules_;
  Screen screen_;
  std::vector<Shown> shown_;
  /// It stays set, because the loader keeps what it has read.
  bool has_followed_links_ = false;
  Strings unsettled_;
  Tree::Result arranged_;
  bool outdated_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent
