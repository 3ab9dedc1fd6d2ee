#pragma once

#include "agent/sync/paths/rules.hpp"

namespace tbhub::agent {

/// Opens `folder` under `root` for a job, and creates what is missing of both. Symlinks are followed only in
/// the existing part of the root. If the last folder is new, `owner` gets it.
Fd make_job_folder(const std::string& root, const std::string& folder, const PathRules& rules,
                   const Identity& owner);
/// Opens or creates one subfolder in the same way, with the calling thread's rights.
Fd make_subfolder(const Fd& parent, const std::string& name, const Identity& owner);

}  // namespace tbhub::agent
