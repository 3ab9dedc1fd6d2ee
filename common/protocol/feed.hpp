#pragma once

#include <functional>
#include <map>

#include "common/base/fields.hpp"
#include "common/base/text.hpp"
#include "common/protocol/account.hpp"
#include "common/protocol/privacy.hpp"
#include "common/protocol/store.hpp"

/// How an agent gets an experiment's trials, and their stored metrics as event files. It posts a
/// `FeedRequest`, and the master streams `TrialUpdate`s for the trials that have changed.
namespace tbhub::protocol {

constexpr std::string_view kFeedPath = "/agent-feed";

/// The group that reported metrics show under.
constexpr std::string_view kMetricPrefix = "Determined/";

/// Whether Determined's SDK may write a metric to files as `written_tag` that tbhub shows as `reported_tag`.
/// The SDK lets metrics of different groups share a tag, and tbhub does not.
bool may_be_written_as(std::string_view reported_tag, std::string_view written_tag);

struct FeedRequest {
  std::string allocation_id;
  int experiment_id = 0;
  /// By trial, the revision that the agent has in full.
  std::map<int, std::int64_t> revisions;
};
TBHUB_FIELDS(FeedRequest, allocation_id, experiment_id, revisions)

struct TrialUpdate {
  int trial_id = 0;
  /// The trial no longer exists, and the other fields mean nothing.
  bool is_deleted = false;
  /// The trial's folder within the source's.
  std::string run;
  /// Where the trial's own event files lie, if anywhere.
  std::string logs;
  /// The folder, `logs` or one above it, whose one search also finds the logs of other trials.
  std::string root;
  /// A user named `logs`, and so may have mistyped it.
  bool has_named_logs = false;
  /// The trial's job is over, so its files will not change.
  bool is_final = false;
  /// The rights with which `logs` is read, which are not the board's.
  Store store;
  Strings allowed_paths;
  UnixAccount account;
  Privacy privacy;
  /// `records` begin a new file. Within a file, a later value for a step replaces the earlier, and a restart
  /// says when and from which step the trial was resumed.
  bool replaces = false;
  /// What the agent has once `records` are appended, or 0 if more of them follow.
  std::int64_t revision = 0;
  std::string records;
};
TBHUB_FIELDS(TrialUpdate, trial_id, is_deleted, run, logs, root, has_named_logs, is_final, store,
             allowed_paths, account, privacy, replaces, revision, records)

std::string encode(const FeedRequest& request);
FeedRequest decode_feed_request(std::string_view text);

/// A line of JSON, and then the records.
void append_encoded(std::string& stream, const TrialUpdate& update);

class FeedDecoder {
 public:
  void feed(std::string_view bytes, const std::function<void(const TrialUpdate&)>& take);

 private:
  std::string pending_;
  TrialUpdate update_;
  /// Absent while the next line is awaited.
  std::optional<std::size_t> record_bytes_;
};

}  // namespace tbhub::protocol
