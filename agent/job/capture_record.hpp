#pragma once

#include <optional>

#include "common/base/files.hpp"
#include "common/base/time.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/profiling.hpp"

namespace tbhub::agent {

/// What a restarted agent must know of a rank, besides the order that the master repeats. Later releases must
/// read it.
struct RankRecord {
  int port = 0;
  /// Its command may have begun.
  bool started = false;
  std::optional<protocol::Exit> exit;
};

void save_rank_record(const Path& folder, const RankRecord& record, Durability durability);
/// Nothing if the folder has no whole record.
std::optional<RankRecord> load_rank_record(const Path& folder);

/// The last capture that a rank took part in.
struct CaptureRecord {
  int id = 0;
  Time deadline;
  protocol::RankCapture result;
};

void save_capture_record(const Path& folder, const CaptureRecord& record);
std::optional<CaptureRecord> load_capture_record(const Path& folder);

}  // namespace tbhub::agent
