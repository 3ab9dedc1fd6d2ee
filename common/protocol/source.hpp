#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "common/base/fields.hpp"
#include "common/protocol/privacy.hpp"
#include "common/protocol/store.hpp"

/// A board's sources, as the master names them and the agent reports on them.
namespace tbhub::protocol {

struct SourceSpec {
  /// The folder of the board's tree that holds this source's runs; empty for the top.
  std::string name;
  std::string uri;
  /// If set, the master's feed names the folders, and `uri` is only for show.
  int experiment_id = 0;
  /// Which folders under `uri` count, if not all.
  std::string glob;
  /// Patterns for the names of runs.
  Strings include;
  Strings exclude;
  /// The store of a `uri` that is no path.
  Store store;
  /// This version changes whenever the feed's set of trials or stores does.
  std::string feed_version;
  /// For an experiment, the feed has each trial's privacy instead.
  Privacy privacy;
  /// The source lies in tbhub's own storage. The agent reads it with its own rights, and shows all of it.
  bool is_upload = false;

  bool operator==(const SourceSpec&) const = default;
};
TBHUB_FIELDS(SourceSpec, name, uri, experiment_id, glob, include, exclude, store, feed_version, privacy,
             is_upload)

enum class SourceState : std::uint8_t { Syncing, Ok, Empty, Error };
std::string_view to_string(SourceState state);

struct SourceStatus {
  SourceState state = SourceState::Syncing;
  std::string message;
  std::int64_t files = 0;
  std::int64_t bytes = 0;
  std::int64_t synced_at_us = 0;
  /// The number of requests made to object stores.
  std::int64_t requests = 0;
  /// The source's name is repeated here, because a report may cross a change of the list.
  std::string name;
  /// The board has shown a file that a link led to, outside the source.
  bool has_followed_links = false;
  /// Records that later ones have replaced, and records that could not be decoded.
  std::int64_t superseded = 0;
  std::int64_t skipped = 0;
  /// Since when the board has not been able to follow the source, for the reason in `message`. Zero if it
  /// can.
  std::int64_t stale_since_us = 0;

  bool operator==(const SourceStatus&) const = default;
};
TBHUB_FIELDS(SourceStatus, state, message, files, bytes, synced_at_us, requests, name, has_followed_links,
             superseded, skipped, stale_since_us)

}  // namespace tbhub::protocol
