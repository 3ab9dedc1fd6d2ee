#pragma once

#include "common/base/fields_json.hpp"
#include "common/protocol/agent_info.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/profiling.hpp"

/// The JSON form of the enums that the database and the agent's state directory also hold.
namespace tbhub::protocol {

NLOHMANN_JSON_SERIALIZE_ENUM(ExitCause, {{ExitCause::Crashed, "crashed"},
                                         {ExitCause::Stopped, "stopped"},
                                         {ExitCause::StartFailed, "start_failed"},
                                         {ExitCause::OutOfMemory, "out_of_memory"},
                                         {ExitCause::Finished, "finished"},
                                         {ExitCause::AgentFault, "agent_fault"}})
NLOHMANN_JSON_SERIALIZE_ENUM(LogLevel, {{LogLevel::Info, "info"},
                                        {LogLevel::Warning, "warning"},
                                        {LogLevel::Error, "error"}})

NLOHMANN_JSON_SERIALIZE_ENUM(CaptureState, {{CaptureState::Failed, "failed"},
                                            {CaptureState::Waiting, "waiting"},
                                            {CaptureState::Tracing, "tracing"},
                                            {CaptureState::Done, "done"}})

}  // namespace tbhub::protocol
