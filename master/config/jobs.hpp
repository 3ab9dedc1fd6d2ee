#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/policy.hpp"

namespace tbhub::master {

/// Reads `jobs`, and the keys of `quotas` that concern them.
JobRules read_job_rules(const Setting& section, const Setting& quotas);

}  // namespace tbhub::master
