#pragma once

#include "agent/sync/cache/cache.hpp"
#include "agent/sync/mirror/privacy_filter.hpp"
#include "common/protocol/source.hpp"

/// Works out the status that a board reports for each source.
namespace tbhub::agent {

/// Sums up the files that a board shows of a source.
struct FileTotals {
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::int64_t source_files = 0;
  std::int64_t source_bytes = 0;
  std::int64_t unindexed_bytes = 0;
  bool has_log_files = false;
  bool has_events = false;
  bool has_private_files = false;
  bool has_followed_links = false;
  Strings problems;
  /// The first problem that keeps a file from being updated.
  std::string stall;

  void add(const CachedFile& file);
  /// Adds the file if the verdict lets it show, and returns whether it does.
  bool add_if_shown(const CachedFile& file, PrivacyFilter::Verdict verdict, const std::string& uri,
                    const PrivacyFilter& privacy_filter);
};

/// Sums up the polling of the folders and prefixes that make up a source.
struct PollTotals {
  bool is_scanned = true;
  std::int64_t requests = 0;
  std::int64_t synced_at_us = 0;
  /// The earliest fresh time of any summary.
  std::int64_t fresh_at_us = INT64_MAX;
  Strings problems;
  /// The first problem that keeps the source from being updated.
  std::string stall;

  void add_stall(std::string problem);
  /// Adds the subscription's state, and returns its replica's summary.
  ScanSummary add(const std::string& uri, const Subscription& subscription, const Selection& selection,
                  PrivacyFilter& privacy_filter, const protocol::Privacy& privacy);
};

/// Describes a folder or a prefix in which a scan found no log file.
std::string why_no_logs(const std::string& uri, const ScanSummary& summary);

/// `why_empty` is the message if all is well but there is no log file. A stalled source that has never been
/// up to date is stale as of `now`.
protocol::SourceStatus status_from(const FileTotals& totals, const PollTotals& polls, std::string why_empty,
                                   Time now);

}  // namespace tbhub::agent
