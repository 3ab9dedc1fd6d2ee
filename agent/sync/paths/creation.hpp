#pragma once

#include "agent/sync/paths/rules.hpp"

namespace tbhub::agent {

/// Opens `folder` under `root` for a job, and makes what is missing of both. Links are followed only in the
/// part of the root that exists. The last folder, if it is new, goes to `owner`.
Fd make_job_folder(const std::string& root, const std::string& folder, const PathRules& rules,
                   const Identity& owner);
/// The same for one name in a folder. It acts with the calling thread's rights.
Fd make_subfolder(const Fd& parent, const std::string& name, const Identity& owner);

}  // namespace tbhub::agent
