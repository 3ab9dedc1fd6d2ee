#pragma once

#include "master/experiments/model/metrics.hpp"

namespace tbhub::master {

/// Reads Determined's request, and numbers points as its SDK does. Values that are not numbers are left out.
MetricReport read_report(const Json& body, Time received_at);

}  // namespace tbhub::master
