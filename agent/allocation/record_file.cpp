#include "agent/allocation/record_file.hpp"

#include "common/base/log.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::agent {
namespace {

constexpr std::string_view kRecordName = "allocation.json";

}  // namespace

void save_record(const Path& folder, const Record& record) {
  Json json{{"spec", record.spec},
            {"started", record.started},
            {"ready", record.ready},
            {"launcher_version", record.launcher_version},
            {"uses_python_loader", record.loading.uses_python_loader}};
  if (record.loading.scalar_samples) json["scalar_samples"] = *record.loading.scalar_samples;
  if (record.exit) json["exit"] = *record.exit;
  update_file(folder / kRecordName, dump_json(json), Durability::Cached);
}

std::optional<Record> load_record(const Path& folder) {
  if (!exists(folder / kRecordName)) return std::nullopt;  // a warm container's
  try {
    const Json json = parse_json(read_file(folder / kRecordName, 16 * kMiB));
    Record record{json.at("spec").get<protocol::AllocationSpec>(), json.at("started"), json.at("ready")};
    if (json.contains("exit")) record.exit = json["exit"].get<protocol::Exit>();
    record.container_id = folder.filename();
    record.launcher_version = json.value("launcher_version", 1);
    record.loading.uses_python_loader = json.value("uses_python_loader", false);
    if (json.contains("scalar_samples"))
      record.loading.scalar_samples = json["scalar_samples"].get<std::int64_t>();
    return record;
  } catch (const std::exception& error) {
    log::warning("{} is dropped: {}", folder.string(), error.what());
    return std::nullopt;
  }
}

}  // namespace tbhub::agent
