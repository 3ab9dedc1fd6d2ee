#pragma once

#include "agent/allocation/lifecycle/record.hpp"
#include "common/base/files.hpp"

/// An allocation's record on disk. It lies in the allocation's folder, which is named after its container.
namespace tbhub::agent {

/// Makes the folder, which appears with the record in it. A rank's folder without a record would be taken for
/// that of a rank that may have run.
void make_folder_with_record(const Path& folder, Kind kind, const Record& record);
void save_record(const Path& folder, Kind kind, const Record& record, Durability durability);

struct FoundRecord {
  Path folder;
  /// Absent if the folder has no whole record.
  std::optional<Record> record;
};
/// Returns what an earlier agent left in the folders below `parent`, and deletes those that it was still
/// making.
std::vector<FoundRecord> find_records(const Path& parent, Kind kind);

}  // namespace tbhub::agent
