#include "agent/sync/mirror/mirror.hpp"

#include "common/base/log.hpp"
#include "common/base/paths.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

using protocol::SourceState;

/// The mirror updates this often without a change, to notice a hung source and to retry after a failure.
constexpr Duration kTick = 5s;
constexpr Duration kMinDelay = 50ms;
constexpr Duration kMaxDelay = 500ms;
constexpr int kDelayPerUpdateTime = 10;
/// A first pass that takes longer than this is shown as far as it has come.
constexpr Duration kFirstPassWait = 3s;
/// After this many failures in a row, the board is better off with a new start, perhaps on another agent.
constexpr int kMaxServerFailures = 5;

bool is_syncing(const protocol::SourceStatus& status) { return status.state == SourceState::Syncing; }

}  // namespace

Mirror::Mirror(Cache& cache, FetchFeed feed, AskVisibility ask, const Setup& setup,
               std::function<void()> changed)
    : cache_(cache),
      feed_(std::move(feed)),
      setup_(setup),
      changed_(std::move(changed)),
      tree_(setup.tree, setup.scratch / "draft"),
      server_(setup.data_socket, setup.memory_bytes, [this] { note_change(false); }),
      privacy_filter_(std::move(ask)) {
  std::filesystem::remove_all(setup.scratch);
  make_private_directory(setup.scratch);
  thread_ = start_thread("a board's mirror", [this](const std::stop_token& stop) { run(stop); });
}

void Mirror::show(Sources sources) {
  const Lock lock(mutex_);
  new_sources_ = std::move(sources);
  has_changes_ = is_urgent_ = true;
  woken_.notify_one();
}

void Mirror::set_missing_plugins(const Strings& names) {
  Lock lock(mutex_);
  if (std::exchange(missing_plugins_, names) == names) return;
  lock.unlock();
  note_change(false);
}

Strings Mirror::missing_plugins() const {
  const Lock lock(mutex_);
  return missing_plugins_;
}

void Mirror::poll_soon() {
  const Lock lock(mutex_);
  has_changes_ = is_poll_requested_ = true;
  woken_.notify_one();
}

void Mirror::note_change(bool pass_has_ended) {
  const Lock lock(mutex_);
  const bool urgent = pass_has_ended && (statuses_.empty() || std::ranges::any_of(statuses_, is_syncing));
  is_urgent_ = is_urgent_ || urgent;
  if (!std::exchange(has_changes_, true) || urgent) woken_.notify_one();
}

void Mirror::run(const std::stop_token& stop) try {
  update_until_stopped(stop);
} catch (const std::exception& error) {
  // The views may be half updated, so the board must start afresh.
  log::error("a board's mirror failed: {}", error.what());
  Lock lock(mutex_);
  failure_ = {protocol::ExitCause::Crashed, fmt::format("the agent cannot sync its logs: {}", error.what())};
  lock.unlock();
  changed_();
}

void Mirror::update_until_stopped(const std::stop_token& stop) {
  Lock lock(mutex_);
  woken_.wait(lock, stop, [this]() REQUIRES(mutex_) { return new_sources_.has_value(); });
  started_at_ = now();
  while (!stop.stop_requested() && !failure_) {
    std::optional<Sources> new_sources = std::exchange(new_sources_, std::nullopt);
    const bool is_poll_requested = std::exchange(is_poll_requested_, false);
    has_changes_ = is_urgent_ = false;
    lock.unlock();
    const Time began = now();
    if (new_sources) replace_sources(std::move(*new_sources));
    for (const ShownSource& shown : shown_) {
      if (is_poll_requested) shown.view->poll_soon();
    }
    update(stop);
    changed_();
    lock.lock();
    woken_.wait_for(lock, stop, std::clamp((now() - began) * kDelayPerUpdateTime, kMinDelay, kMaxDelay),
                    [this]() REQUIRES(mutex_) { return is_urgent_; });
    woken_.wait_for(lock, stop, is_serving_ && failures_ == 0 ? kTick : kMaxDelay,
                    [this]() REQUIRES(mutex_) { return has_changes_; });
  }
}

void Mirror::replace_sources(Sources sources) {
  const bool same_rules = std::exchange(rules_, sources.rules) == sources.rules;
  const ViewContext context{cache_, setup_.tenant, privacy_filter_, rules_,
                            [this](bool pass_has_ended) { note_change(pass_has_ended); }};
  // The old views end after the new ones have begun, so that no source stops being polled in between.
  std::vector<ShownSource> before = std::exchange(shown_, {});
  for (protocol::SourceSpec& source : sources.list) {
    const auto same = std::ranges::find_if(before, [&](ShownSource& old) {
      old.source.name = source.name;
      return old.view && same_rules && old.source == source;
    });
    std::unique_ptr<View> view;
    if (same != before.end()) {
      view = std::move(same->view);
    } else if (source.experiment_id == 0) {
      view = make_folder_view(source, context);
    } else {
      view = make_experiment_view(source, context, feed_, setup_.scratch / std::to_string(new_file_id()));
    }
    // A new share link gives a source a new view, but makes it no fresher.
    const auto earlier =
        std::ranges::find_if(before, [&](const ShownSource& old) { return old.source.uri == source.uri; });
    shown_.push_back(
        {std::move(source), std::move(view), earlier == before.end() ? Freshness() : earlier->freshness});
  }
  privacy_filter_.expire_answers();
  outdated_ = true;
}

void Mirror::update(const std::stop_token& stop) {
  Strings syncing;
  for (const ShownSource& shown : shown_) {
    outdated_ = shown.view->advance(stop) || outdated_;
    if (is_syncing(shown.view->status())) syncing.push_back(shown.source.name);
  }
  outdated_ = privacy_filter_.refresh(stop) || outdated_ || !server_.is_running();
  if (std::exchange(outdated_, false) || syncing != syncing_ || !arranged_.problems.empty() ||
      completeness() != served_completeness_) {
    syncing_ = std::move(syncing);
    Layout layout = lay_out();
    // A layout may meet folders that the master has not been asked about.
    while (privacy_filter_.problem().empty() && privacy_filter_.refresh(stop)) layout = lay_out();
    arranged_ = tree_.arrange(layout, syncing_);
    unserved_ = std::move(layout);
  }
  serve(stop);

  std::vector<protocol::SourceStatus> statuses;
  statuses.reserve(shown_.size());
  for (ShownSource& shown : shown_) statuses.push_back(status_of(shown, statuses.size()));
  const Lock lock(mutex_);
  statuses_ = std::move(statuses);
  is_serving_ = is_serving_ || !unserved_;
  needs_reload_ = std::exchange(arranged_.needs_reload, false) || needs_reload_;
}

protocol::SourceStatus Mirror::status_of(ShownSource& shown, std::size_t index) {
  protocol::SourceStatus status = shown.view->status();
  status.name = shown.source.name;
  if (status.state == SourceState::Ok)
    status.message = join(shown.plugin_notes.notes(missing_plugins()), ". Also, ");
  if (index < counts_.size()) {
    status.superseded = counts_[index].superseded;
    status.skipped = counts_[index].skipped;
  }
  status.has_followed_links = has_followed_links_ = has_followed_links_ || status.has_followed_links;
  const auto problem = arranged_.problems.lower_bound(status.name.empty() ? "" : status.name + "/");
  if (problem != arranged_.problems.end() &&
      (status.name.empty() || is_within(problem->first, status.name))) {
    status.state = SourceState::Error;
    status.message = problem->second;
    status.stale_since_us = to_micros(now());
  }
  if (status.stale_since_us == 0) {
    if (!is_syncing(status)) shown.freshness = {status.synced_at_us, false};
    return status;
  }
  if (!shown.freshness.is_stale)
    shown.freshness = {std::max(shown.freshness.time_us, status.stale_since_us), true};
  status.stale_since_us = shown.freshness.time_us;
  status.synced_at_us = std::min(status.synced_at_us, status.stale_since_us);
  return status;
}

data::Completeness Mirror::completeness() const {
  if (!syncing_.empty()) return {};
  data::Completeness whole{.is_complete = true};
  for (const ShownSource& shown : shown_) {
    protocol::SourceStatus status = shown.view->status();
    whole.is_stale = whole.is_stale || status.stale_since_us != 0;
    if (whole.message.empty()) whole.message = std::move(status.message);
  }
  return whole;
}

bool Mirror::is_worth_showing() const {
  const bool has_events =
      std::ranges::any_of(shown_, [](const ShownSource& shown) { return shown.view->has_events(); });
  const Duration wait =
      has_events ? std::min(kFirstPassWait, setup_.first_event_timeout) : setup_.first_event_timeout;
  return is_serving() || syncing_.empty() || now() - started_at_ >= wait;
}

void Mirror::serve(const std::stop_token& stop) try {
  server_.start(stop);
  if (!unserved_ || !is_worth_showing()) return;
  std::vector<data::DataServerHandle::File> files;
  for (auto& [path, placement] : *unserved_) {
    if (placement.indexed.bytes > 0)
      files.push_back({path, placement.is_reported, placement.source, std::move(placement.indexed)});
  }
  served_completeness_ = completeness();
  counts_ = server_.show(std::move(files), served_completeness_, stop);
  unserved_.reset();
  failures_ = 0;
} catch (const ChildOutOfMemory& error) {
  const Lock lock(mutex_);
  failure_ = {protocol::ExitCause::OutOfMemory,
              fmt::format("{} at its limit of {}", error.what(), format_size(setup_.memory_bytes))};
} catch (const std::exception& error) {
  outdated_ = true;
  const Lock lock(mutex_);
  if (++failures_ == kMaxServerFailures) failure_ = {protocol::ExitCause::Crashed, error.what()};
  has_changes_ = has_changes_ || failures_ == 1;
}

Layout Mirror::lay_out() {
  privacy_filter_.begin_round();
  Layout layout;
  for (ShownSource& shown : shown_) {
    const std::string& name = shown.source.name;
    shown.plugin_notes.clear();
    Strings nested;
    for (const ShownSource& other : shown_) {
      if (&other != &shown && is_within(other.source.name, name)) nested.push_back(other.source.name);
    }
    shown.view->lay_out([&](const std::string& path, Placement placement) {
      shown.plugin_notes.add(path, placement);
      std::string in_tree = join_path(name, path);
      placement.source = static_cast<std::size_t>(&shown - shown_.data());
      if (!is_within_any(in_tree, nested))
        layout.emplace_hint(layout.end(), std::move(in_tree), std::move(placement));
    });
  }
  return layout;
}

std::vector<protocol::SourceStatus> Mirror::statuses() const {
  const Lock lock(mutex_);
  return statuses_;
}

bool Mirror::is_serving() const {
  const Lock lock(mutex_);
  return is_serving_;
}

std::optional<protocol::Exit> Mirror::failure() const {
  const Lock lock(mutex_);
  return failure_;
}

bool Mirror::take_reload() {
  const Lock lock(mutex_);
  return std::exchange(needs_reload_, false);
}

}  // namespace tbhub::agent
