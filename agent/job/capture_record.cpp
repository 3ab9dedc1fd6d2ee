#include "agent/job/capture_record.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "common/base/log.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::agent {
namespace {

constexpr std::string_view kRankRecordName = "rank.json";
constexpr std::string_view kCaptureFileName = "capture.json";

}  // namespace

void save_rank_record(const Path& folder, const RankRecord& record, Durability durability) {
  Json json{{"port", record.port}, {"started", record.started}};
  if (record.exit) json["exit"] = *record.exit;
  replace_file(folder / kRankRecordName, dump_json(json), durability);
  if (durability == Durability::Synced) fsync(open_file(folder, O_RDONLY).get());
}

std::optional<RankRecord> load_rank_record(const Path& folder) {
  try {
    const Json json = parse_json(read_file(folder / kRankRecordName));
    RankRecord record{json.at("port"), json.at("started")};
    if (json.contains("exit")) record.exit = json["exit"].get<protocol::Exit>();
    return record;
  } catch (const std::exception& error) {
    log::warning("{} has no whole record: {}", folder.string(), error.what());
    return std::nullopt;
  }
}

void save_capture_record(const Path& folder, const CaptureRecord& record) {
  const Json json{{"id", record.id}, {"deadline_us", to_micros(record.deadline)}, {"result", record.result}};
  replace_file(folder / kCaptureFileName, dump_json(json), Durability::Cached);
}

std::optional<CaptureRecord> load_capture_record(const Path& folder) {
  try {
    const Json json = parse_json(read_file(folder / kCaptureFileName));
    return CaptureRecord{json.at("id"), from_micros(json.at("deadline_us")), json.at("result")};
  } catch (const std::exception&) {
    return std::nullopt;
  }
}

}  // namespace tbhub::agent
