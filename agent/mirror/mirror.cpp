#include "agent/mirror/mirror.hpp"

#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

using protocol::SourceState;

/// For what no event tells of: a source that hangs, or a failure to try again.
constexpr Duration kTick = 5s;
constexpr Duration kLeastRest = 50ms;
constexpr Duration kLongestRest = 500ms;
constexpr int kRestPerUpdate = 10;

bool is_syncing(const protocol::SourceStatus& status) { return status.state == SourceState::Syncing; }

}  // namespace

Mirror::Mirror(Cache& cache, FetchFeed feed, AskVisibility ask, Path tree, Path scratch,
               std::function<void()> changed)
    : cache_(cache),
      feed_(std::move(feed)),
      scratch_(std::move(scratch)),
      changed_(std::move(changed)),
      tree_(std::move(tree), scratch_ / "draft"),
      screen_(std::move(ask)) {
  std::filesystem::remove_all(scratch_);
  make_private_directory(scratch_);
  thread_ = std::jthread([this](const std::stop_token& stop) { run(stop); });
}

void Mirror::show(Sources sources) {
  const std::lock_guard lock(mutex_);
  asked_ = std::move(sources);
  has_news_ = is_urgent_ = true;
  woken_.notify_one();
}

void Mirror::stir() {
  const std::lock_guard lock(mutex_);
  has_news_ = stirred_ = true;
  woken_.notify_one();
}

void Mirror::note_change(bool pass_has_ended) {
  const std::lock_guard lock(mutex_);
  const bool urgent = pass_has_ended && (statuses_.empty() || std::ranges::any_of(statuses_, is_syncing));
  is_urgent_ = is_urgent_ || urgent;
  if (!std::exchange(has_news_, true) || urgent) woken_.notify_one();
}

void Mirror::run(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  woken_.wait(lock, stop, [this] { return asked_.has_value(); });
  while (!stop.stop_requested()) {
    std::optional<Sources> asked = std::exchange(asked_, std::nullopt);
    const bool stirred = std::exchange(stirred_, false);
    has_news_ = is_urgent_ = false;
    lock.unlock();
    const Time began = now();
    if (asked) adopt(std::move(*asked));
    for (const Shown& shown : shown_) {
      if (stirred) shown.view->stir();
    }
    update(stop);
    changed_();
    lock.lock();
    woken_.wait_for(lock, stop, std::clamp((now() - began) * kRestPerUpdate, kLeastRest, kLongestRest),
                    [this] { return is_urgent_; });
    woken_.wait_for(lock, stop, kTick, [this] { return has_news_; });
  }
}

void Mirror::adopt(Sources sources) {
  const bool same_rules = std::exchange(rules_, sources.rules) == sources.rules;
  const ViewContext context{cache_, screen_, rules_,
                            [this](bool pass_has_ended) { note_change(pass_has_ended); }};
  // The old views end after the new ones have begun, so that no source stops being polled in between.
  std::vector<Shown> before = std::exchange(shown_, {});
  for (protocol::SourceSpec& source : sources.list) {
    const auto same = std::ranges::find_if(before, [&](Shown& old) {
      old.source.name = source.name;
      return old.view && same_rules && old.source == source;
    });
    std::unique_ptr<View> view;
    if (same != before.end()) {
      view = std::move(same->view);
    } else if (source.experiment_id == 0) {
      view = make_folder_view(source, context);
    } else {
      view = make_experiment_view(source, context, feed_, scratch_ / std::to_string(new_file_id()));
    }
    shown_.push_back({std::move(source), std::move(view)});
  }
  screen_.doubt_all();
  outdated_ = true;
}

void Mirror::update(const std::stop_token& stop) {
  Strings unsettled;
  for (const Shown& shown : shown_) {
    outdated_ = shown.view->advance(stop) || outdated_;
    if (is_syncing(shown.view->status())) unsettled.push_back(shown.source.name);
  }
  outdated_ = screen_.settle(stop) || outdated_;
  if (std::exchange(outdated_, false) || unsettled != unsettled_ || !arranged_.problems.empty()) {
    unsettled_ = std::move(unsettled);
    std::map<std::string, std::string> left_out;
    Layout layout = lay_out();
    // A round may meet folders that the master has not been asked about.
    while (screen_.problem().empty() && screen_.settle(stop)) layout = lay_out();
    arranged_ = tree_.arrange(joiner_.apply(std::move(layout), left_out), unsettled_);
    arranged_.problems.merge(left_out);
  }

  std::vector<protocol::SourceStatus> statuses;
  for (const Shown& shown : shown_) {
    protocol::SourceStatus& status = statuses.emplace_back(shown.view->status());
    status.name = shown.source.name;
    status.has_followed_links = has_followed_links_ = has_followed_links_ || status.has_followed_links;
    const auto problem = arranged_.problems.lower_bound(status.name.empty() ? "" : status.name + "/");
    if (problem != arranged_.problems.end() &&
        (status.name.empty() || is_within(problem->first, status.name))) {
      status.state = SourceState::Error;
      status.message = problem->second;
    }
  }
  const bool has_events =
      std::ranges::any_of(shown_, [](const Shown& shown) { return shown.view->has_events(); });
  const std::lock_guard lock(mutex_);
  statuses_ = std::move(statuses);
  has_events_ = has_events;
  needs_reload_ = std::exchange(arranged_.needs_reload, false) || needs_reload_;
}

Layout Mirror::lay_out() {
  screen_.begin_round();
  Layout layout;
  for (const Shown& shown : shown_) {
    const std::string& name = shown.source.name;
    Strings nested;
    for (const Shown& other : shown_) {
      if (&other != &shown && is_within(other.source.name, name)) nested.push_back(other.source.name);
    }
    shown.view->lay_out([&](const std::string& path, Placement placement) {
      std::string in_tree = join_path(name, path);
      if (!is_within_any(in_tree, nested))
        layout.emplace_hint(layout.end(), std::move(in_tree), std::move(placement));
    });
  }
  return layout;
}

std::vector<protocol::SourceStatus> Mirror::statuses() const {
  const std::lock_guard lock(mutex_);
  return statuses_;
}

bool Mirror::first_pass_done() const {
  const std::lock_guard lock(mutex_);
  return !statuses_.empty() && std::ranges::none_of(statuses_, is_syncing);
}

bool Mirror::has_events() const {
  const std::lock_guard lock(mutex_);
  return has_events_;
}

bool Mirror::take_reload() {
  const std::lock_guard lock(mutex_);
  return std::exchange(needs_reload_, false);
}

}  // namespace tbhub::agent
