#pragma once

#include <optional>

#include "common/base/files.hpp"
#include "common/base/time.hpp"
#include "common/protocol/profiling.hpp"

namespace tbhub::agent {

/// The last capture that a rank took part in.
struct CaptureRecord {
  int id = 0;
  Time deadline;
  protocol::RankCapture result;
};

void save_capture_record(const Path& folder, const CaptureRecord& record);
std::optional<CaptureRecord> load_capture_record(const Path& folder);

}  // namespace tbhub::agent
