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
                                         {PathState::File, "file"},
                                         {PathState::Unreadable, "unreadable"},
                                         {PathState::Forbidden, "forbidden"},
                                         {PathState::Deleted, "deleted"}})

NLOHMANN_JSON_SERIALIZE_ENUM(RunJob::Step, {{RunJob::Step::Prepare, "prepare"},
                                            {RunJob::Step::Start, "start"},
                                            {RunJob::Step::Stop, "stop"}})

namespace {

/// A message's `type`, in the order of its variant.
template <class Message>
using TypeNames = std::array<std::string_view, std::variant_size_v<Message>>;
constexpr TypeNames<AgentMessage> kAgentTypes{"hello",  "report",   "sources", "logs",
                                              "answer", "idleness", "capture"};
constexpr TypeNames<MasterMessage> kMasterTypes{
    "welcome", "run",         "stop",          "release",      "stat",        "delete_folder", "refresh",
    "browse",  "measure",     "close_if_idle", "reopen",       "run_job",     "sample_job",    "read_file",
    "ended",   "logs_stored", "open_reader",   "close_reader", "store_pieces"};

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
