#include "common/protocol/messages.hpp"

#include <array>

#include "common/base/error.hpp"
#include "common/protocol/json.hpp"

namespace tbhub::protocol {

NLOHMANN_JSON_SERIALIZE_ENUM(Phase, {{Phase::Pulling, "pulling"},
                                     {Phase::Starting, "starting"},
                                     {Phase::Running, "running"},
                                     {Phase::Exited, "exited"}})
NLOHMANN_JSON_SERIALIZE_ENUM(SourceState, {{SourceState::Syncing, to_string(SourceState::Syncing)},
                                           {SourceState::Ok, to_string(SourceState::Ok)},
                                           {SourceState::Empty, to_string(SourceState::Empty)},
                                           {SourceState::Error, to_string(SourceState::Error)}})
NLOHMANN_JSON_SERIALIZE_ENUM(PathState, {{PathState::Missing, "missing"},
                                         {PathState::Folder, "folder"},
                                         {PathState::NotFolder, "not_folder"},
                                         {PathState::Unreadable, "unreadable"},
                                         {PathState::Forbidden, "forbidden"}})

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SourceStatus, state, message, files, bytes, synced_at_us,
                                                requests, name, has_followed_links, superseded, skipped,
                                                stale_since_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PathStatus, state, message, folders, has_event_files,
                                                is_partial, content, real_path)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Usage, memory_bytes, cpu_us, read_bytes, written_bytes,
                                                received_bytes, sent_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RankSample, rank, step, step_seconds, is_measured, cpus,
                                                memory_bytes, read_rate, write_rate, receive_rate, send_rate)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Hello, info, allocations, sent_at_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Report, allocation_id, phase, exit, port, gateway)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Ended, code, out_of_memory)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SourcesReport, allocation_id, sources)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Logs, allocation_id, offset, lines)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Answer, request_id, paths, usage, samples)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Idleness, allocation_id, idle_us, is_closed)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(UserAccess, allows_plain_http, has_own_certificate,
                                                has_external_url)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Welcome, cluster_id, usual, epoch, user_access)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Run, spec, logs_received)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Stop, allocation_id, logs_received, is_patient)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LogsStored, allocation_id, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Release, allocation_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Stat, request_id, paths, allowed_paths, account)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(DeleteFolder, request_id, root, folder, allowed_paths, store,
                                                account)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Refresh, allocation_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Browse, request_id, uri, beginning, allowed_paths, store,
                                                account)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Measure, request_id, allocation_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CloseIfIdle, allocation_id, idle_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Reopen, allocation_id)

NLOHMANN_JSON_SERIALIZE_ENUM(RunJob::Step, {{RunJob::Step::Prepare, "prepare"},
                                            {RunJob::Step::Start, "start"},
                                            {RunJob::Step::Stop, "stop"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Destination, root, folder, store)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Package, uri, store)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Peer, group, host, port)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RankSpec, rank, peers, command, arguments, module, packages,
                                                work_dir, gpus, output, logs, writes_to_store, endpoints)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RunJob, step, container, rank, logs_received, capture,
                                                is_monitored, submitted_at_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CaptureReport, allocation_id, capture_id, result)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SampleJob, request_id, job_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(ReadFile, request_id, root, path, offset, length,
                                                allowed_paths, store, account)

namespace {

/// A message's `type`, in the order of its variant.
template <class Message>
using TypeNames = std::array<std::string_view, std::variant_size_v<Message>>;
constexpr TypeNames<AgentMessage> kAgentTypes{"hello",  "report",   "sources", "logs",
                                              "answer", "idleness", "capture"};
constexpr TypeNames<MasterMessage> kMasterTypes{
    "welcome", "run",           "stop",   "release", "stat",       "delete_folder", "refresh", "browse",
    "measure", "close_if_idle", "reopen", "run_job", "sample_job", "read_file",     "ended",   "logs_stored"};

template <class Message>
std::string encode_as(const Message& message, const TypeNames<Message>& names) {
  Json json = std::visit([](const auto& body) { return Json(body); }, message);
  json["type"] = names.at(message.index());
  return dump_json(json);
}

template <class Message, std::size_t Index = 0>
Message decode_as(const Json& json, const TypeNames<Message>& names) {
  const auto& type = json.at("type").get_ref<const std::string&>();
  if constexpr (Index == std::variant_size_v<Message>) {
    throw Error(Code::InvalidArgument, "unknown message type {}", quote(type));
  } else {
    if (type == names[Index]) return json.get<std::variant_alternative_t<Index, Message>>();
    return decode_as<Message, Index + 1>(json, names);
  }
}

}  // namespace

std::string encode(const AgentMessage& message) { return encode_as(message, kAgentTypes); }
std::string encode(const MasterMessage& message) { return encode_as(message, kMasterTypes); }

bool holds_logs(std::string_view text) { return text.ends_with(R"("type":"logs"})"); }

AgentMessage decode_agent_message(std::string_view text) {
  return decode_as<AgentMessage>(parse_json(text, kMaxSentValues), kAgentTypes);
}

MasterMessage decode_master_message(std::string_view text) {
  return decode_as<MasterMessage>(parse_json(text), kMasterTypes);
}

}  // namespace tbhub::protocol
