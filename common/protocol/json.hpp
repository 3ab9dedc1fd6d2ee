#pragma once

#include <nlohmann/json.hpp>

#include "common/base/json.hpp"
#include "common/protocol/agent_info.hpp"
#include "common/protocol/allocation.hpp"
#include "common/protocol/profiling.hpp"

/// The JSON form of the messages' parts, which the database and the agent's state directory also hold.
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

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Store, prefix, endpoint, region, account, anonymous,
                                                access_key, secret_key, session_token, sas_url,
                                                connection_string)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(PersonalFolders, root, depth)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Audience, user_ids, experiment_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Privacy, audience, personal, is_confined)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(SourceSpec, name, uri, experiment_id, glob, include, exclude,
                                                store, feed_version, privacy)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Mount, host_path, container_path, read_only, trusted)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(UnixAccount, user, group, uid, gid, is_agents_own, namesake,
                                                taken_uids)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AllocationSpec, id, task_id, sources, allowed_paths, image,
                                                force_pull, tensorboard_args, environment, mounts,
                                                writable_paths, memory_bytes, cpus, max_processes,
                                                pull_timeout_ms, start_timeout_ms, account, reserved_bytes,
                                                owner_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(GatewayAddress, host, port, secret, fingerprint)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(Exit, cause, message, code)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(JobCapacity, cpus, gpus, is_confining, network)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(LogLine, time_us, level, text)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(AgentInfo, version, pool, runtime, memory_bytes, shared_roots,
                                                local_roots, gateway_host, gateway_port, gateway_secret,
                                                gateway_fingerprint, jobs, clock_offset_us, instance)

NLOHMANN_JSON_SERIALIZE_ENUM(CaptureState, {{CaptureState::Failed, "failed"},
                                            {CaptureState::Waiting, "waiting"},
                                            {CaptureState::Tracing, "tracing"},
                                            {CaptureState::Done, "done"}})
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(CaptureOrder, id, steps, duration_us, start_step,
                                                is_start_loose, shapes, stacks, timeout_us)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TraceFile, name, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(RankCapture, rank, state, message, traces)

}  // namespace tbhub::protocol
