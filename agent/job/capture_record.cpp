#include "agent/job/capture_record.hpp"

#include "common/protocol/json.hpp"

namespace tbhub::agent {
namespace {

constexpr std::string_view kCaptureFileName = "capture.json";

}  // namespace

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
