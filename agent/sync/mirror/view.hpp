#pragma once

#include "agent/sync/cache/cache.hpp"
#include "agent/sync/mirror/privacy_filter.hpp"
#include "agent/sync/mirror/tree.hpp"
#include "common/protocol/feed.hpp"
#include "common/protocol/source.hpp"

namespace tbhub::agent {

/// Asks the master's feed for trials. The call blocks, and throws if the answer is incomplete.
using FetchFeed = std::function<void(protocol::FeedRequest request,
                                     const std::function<void(const protocol::TrialUpdate&)>& take,
                                     const std::stop_token& stop)>;

/// What one board shows of one source. One thread uses a view. An exception from a view ends the board.
class View {
 public:
  virtual ~View() = default;

  /// Polls soon, because somebody expects a change.
  virtual void poll_soon() = 0;
  /// Catches up with the source. Returns whether the view's files may have changed.
  virtual bool advance(const std::stop_token& stop) = 0;
  /// `lay_out` passes each of the view's files to this function, with its path within the source.
  using Place = std::function<void(const std::string& path, Placement placement)>;
  virtual void lay_out(const Place& place) = 0;

  /// These two answer as of the last `advance` and `lay_out`.
  [[nodiscard]] virtual protocol::SourceStatus status() const = 0;
  [[nodiscard]] virtual bool has_events() const = 0;
};

struct ViewContext {
  Cache& cache;
  Tenant tenant;
  PrivacyFilter& privacy_filter;
  PathRules rules;
  /// The callback for the cache's subscriptions.
  std::function<void(bool)> changed;
};

std::unique_ptr<View> make_folder_view(const protocol::SourceSpec& source, const ViewContext& context);
/// `folder` is for the view's own files, and must be on the tree's filesystem. It is deleted with the view.
std::unique_ptr<View> make_experiment_view(const protocol::SourceSpec& source, const ViewContext& context,
                                           FetchFeed fetch, Path folder);

}  // namespace tbhub::agent
