#pragma once

#include <thread>

#include "agent/index/server/handle.hpp"
#include "agent/sync/mirror/plugin_notes.hpp"
#include "agent/sync/mirror/view.hpp"
#include "common/base/mutex.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// Keeps a board's tree and its data server up to date, on a thread that never waits for a source. No call
/// blocks.
class Mirror {
 public:
  struct Sources {
    std::vector<protocol::SourceSpec> list;
    PathRules rules;
  };

  struct Setup {
    Tenant tenant;
    Path tree;
    /// A folder for the mirror alone, beside the tree.
    Path scratch;
    Path data_socket;
    /// The data server's memory limit.
    std::int64_t memory_bytes = 0;
    /// How long the board waits for sources that have given no event so far.
    Duration first_event_timeout{};
  };

  /// `changed` is called on the mirror's thread.
  Mirror(Cache& cache, FetchFeed feed, AskVisibility ask, const Setup& setup, std::function<void()> changed);

  /// Sets the board's sources. Until the first call, the mirror leaves the tree as it is.
  void show(Sources sources);
  /// Polls the sources soon, because a viewer or the master expects a change.
  void poll_soon();
  /// Names the plugins that the board's TensorBoard lacks, so that a source can say why its files do not
  /// show.
  void set_missing_plugins(const Strings& names);

  [[nodiscard]] std::vector<protocol::SourceStatus> statuses() const;
  /// Returns true once the data server answers, from all of the sources or, if they are large or slow, from
  /// what has arrived so far.
  [[nodiscard]] bool is_serving() const;
  /// Returns the reason if the mirror has given up, as when the data server keeps failing.
  [[nodiscard]] std::optional<protocol::Exit> failure() const;
  /// Returns `Tree::Result::needs_reload` for the changes since the last call.
  bool take_reload();

 private:
  struct Freshness {
    /// When the board last had all of the source, or zero before the first scan.
    std::int64_t time_us = 0;
    bool is_stale = false;
  };
  struct ShownSource {
    protocol::SourceSpec source;
    std::unique_ptr<View> view;
    Freshness freshness;
    PluginNotes plugin_notes;
  };

  [[nodiscard]] Strings missing_plugins() const;
  void run(const std::stop_token& stop);
  void update_until_stopped(const std::stop_token& stop);
  void replace_sources(Sources sources);
  void update(const std::stop_token& stop);
  /// Returns the source's status as of the last update.
  protocol::SourceStatus status_of(ShownSource& shown, std::size_t index);
  Layout lay_out();
  [[nodiscard]] data::Completeness completeness() const;
  [[nodiscard]] bool is_worth_showing() const;
  void serve(const std::stop_token& stop);
  void note_change(bool pass_has_ended);

  Cache& cache_;
  FetchFeed feed_;
  Setup setup_;
  std::function<void()> changed_;

  mutable Mutex mutex_;
  Condition woken_;
  std::optional<Sources> new_sources_ GUARDED_BY(mutex_);
  bool is_poll_requested_ GUARDED_BY(mutex_) = false;
  Strings missing_plugins_ GUARDED_BY(mutex_);
  bool has_changes_ GUARDED_BY(mutex_) = false;
  /// True if a launch is waiting for the changes.
  bool is_urgent_ GUARDED_BY(mutex_) = false;
  std::vector<protocol::SourceStatus> statuses_ GUARDED_BY(mutex_);
  bool is_serving_ GUARDED_BY(mutex_) = false;
  std::optional<protocol::Exit> failure_ GUARDED_BY(mutex_);
  bool needs_reload_ GUARDED_BY(mutex_) = false;

  // Only the mirror's thread uses the members below.
  Tree tree_;
  data::DataServerHandle server_;
  /// The layout that the data server has not been given yet.
  std::optional<Layout> unserved_;
  data::Completeness served_completeness_;
  data::Counts counts_;
  int failures_ = 0;
  Time started_at_;
  PathRules rules_;
  PrivacyFilter privacy_filter_;
  std::vector<ShownSource> shown_;
  /// This flag stays set, because TensorBoard's plugins may keep what they have read.
  bool has_followed_links_ = false;
  Strings syncing_;
  Tree::Result arranged_;
  bool outdated_ = false;
  std::jthread thread_;
};

}  // namespace tbhub::agent
