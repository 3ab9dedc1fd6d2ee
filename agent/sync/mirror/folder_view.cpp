// The view of a folder, a prefix in a store, or a glob over either. It shows the files as they are.
#include <fmt/format.h>

#include "agent/sync/mirror/status.hpp"
#include "agent/sync/mirror/view.hpp"
#include "common/base/paths.hpp"
#include "common/events/log_files.hpp"

namespace tbhub::agent {
namespace {

PathRules rules_for(const protocol::SourceSpec& source, const PathRules& boards) {
  return source.is_upload ? PathRules{{source.uri}, boards.hidden, {.is_agents_own = true}} : boards;
}

class FolderView final : public View {
 public:
  FolderView(const protocol::SourceSpec& source, const ViewContext& context)
      : uri_(source.uri),
        is_upload_(source.is_upload),
        privacy_(source.privacy),
        privacy_filter_(context.privacy_filter),
        selection_{source.glob, source.include, source.exclude, std::nullopt, privacy_.personal.root},
        subscription_(context.cache.subscribe(context.tenant,
                                              {uri_, rules_for(source, context.rules), source.store},
                                              selection_, context.changed)) {}

  void poll_soon() override { subscription_->poll_soon(); }

  bool advance(const std::stop_token& /*stop*/) override {
    polls_ = {};
    // The revision is read first, so that the summary is at least as new.
    const std::uint64_t revision = subscription_->replica().revision();
    summary_ = polls_.add(uri_, *subscription_, selection_, privacy_filter_, privacy_);
    return std::exchange(revision_, revision) != revision;
  }

  void lay_out(const Place& place) override {
    totals_ = {};
    const Replica& replica = subscription_->replica();
    for (CachedFile& file : replica.files(selection_)) {
      const PrivacyFilter::Verdict verdict =
          is_upload_ ? PrivacyFilter::Verdict::Shown : privacy_filter_.check(file, uri_, summary_, privacy_);
      if (!totals_.add_if_shown(file, verdict, uri_, privacy_filter_)) continue;
      // A snapshot of an experiment holds its reported metrics.
      const bool is_reported = is_upload_ && name_of(file.path) == events::kReportsFile;
      place(file.path,
            {join_path(replica.root().native(), file.path), file.id, std::move(file.indexed), is_reported});
    }
  }

  [[nodiscard]] protocol::SourceStatus status() const override {
    return status_from(totals_, polls_, why_empty(), now());
  }
  [[nodiscard]] bool has_events() const override { return totals_.has_events; }

 private:
  [[nodiscard]] std::string why_empty() const {
    if (is_upload_ && !selection_.narrows())
      return "no logs have been uploaded yet, or this agent does not see the storage of uploads";
    if (!summary_.exists) return why_no_logs(uri_, summary_);
    if (!uri_.starts_with('/') && events::is_event_path(uri_))
      return fmt::format("{} looks like a file; name the prefix that holds it", quote(uri_));
    if (totals_.has_private_files)
      return fmt::format("the runs in {} belong to experiments or users that the board's owner may not see",
                         quote(uri_));
    if (selection_.narrows()) return fmt::format("no run in {} matches the patterns yet", quote(uri_));
    return why_no_logs(uri_, summary_);
  }

  std::string uri_;
  bool is_upload_;
  protocol::Privacy privacy_;
  PrivacyFilter& privacy_filter_;
  Selection selection_;
  std::unique_ptr<Subscription> subscription_;
  std::uint64_t revision_ = 0;
  PollTotals polls_;
  ScanSummary summary_;
  FileTotals totals_;
};

}  // namespace

std::unique_ptr<View> make_folder_view(const protocol::SourceSpec& source, const ViewContext& context) {
  return std::make_unique<FolderView>(source, context);
}

}  // namespace tbhub::agent
