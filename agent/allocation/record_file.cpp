#include "agent/allocation/record_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/log.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::agent {
namespace {

constexpr char kDraftPrefix = '.';

Path record_file_in(const Path& folder, Kind kind) {
  return folder / (kind == Kind::Board ? "allocation.json" : "rank.json");
}

std::optional<Record> load_record(const Path& folder, Kind kind) {
  const Path file = record_file_in(folder, kind);
  // A warm container has a folder but no record.
  if (kind == Kind::Board && !exists(file)) return std::nullopt;
  try {
    const Json json = parse_json(read_file(file, 16 * kMiB));
    // The default for this field would let a command run again.
    std::ignore = json.at("started");
    return json.get<Record>();
  } catch (const std::exception& error) {
    log::warning("{} has no whole record: {}", folder.string(), error.what());
    return std::nullopt;
  }
}

}  // namespace

void make_folder_with_record(const Path& folder, Kind kind, const Record& record) {
  const Path draft = folder.parent_path() / (kDraftPrefix + folder.filename().string());
  try {
    make_private_directory(draft);
    save_record(draft, kind, record, Durability::Cached);
    std::filesystem::rename(draft, folder);
  } catch (const std::system_error&) {
    // Nothing else deletes a draft until the agent starts again.
    std::error_code ignored;
    std::filesystem::remove_all(draft, ignored);
    throw;
  }
}

void save_record(const Path& folder, Kind kind, const Record& record, Durability durability) {
  const Path file = record_file_in(folder, kind);
  if (durability == Durability::Cached) return update_file(file, dump_json(record), durability);
  replace_file(file, dump_json(record), durability);
  fsync(open_file(folder, O_RDONLY).get());
}

std::vector<FoundRecord> find_records(const Path& parent, Kind kind) {
  make_private_directory(parent);
  std::vector<FoundRecord> found;
  for (const auto& entry : std::filesystem::directory_iterator(parent)) {
    if (entry.path().filename().string().starts_with(kDraftPrefix)) {
      std::filesystem::remove_all(entry.path());
    } else {
      found.push_back({entry.path(), load_record(entry.path(), kind)});
    }
  }
  return found;
}

}  // namespace tbhub::agent
