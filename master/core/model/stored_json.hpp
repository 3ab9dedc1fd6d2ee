#pragma once

#include "common/base/json.hpp"
#include "master/core/model/job.hpp"

/// The form in which the database holds a board's sources and config, and a job's spec and captures. Later
/// releases must read it.
namespace tbhub::master {

void to_json(Json& json, const Source& source);
void from_json(const Json& json, Source& source);
void to_json(Json& json, const BoardConfig& config);
void from_json(const Json& json, BoardConfig& config);
void to_json(Json& json, const JobSpec& spec);
void from_json(const Json& json, JobSpec& spec);
void to_json(Json& json, const Capture& capture);
void from_json(const Json& json, Capture& capture);

/// Equal for boards of one owner and workspace with the same sources, in any order, and the same config.
std::string fingerprint_of(const Board& board);

}  // namespace tbhub::master
