#include "agent/job_runtime/job_runtime.hpp"

#include <fmt/core.h>

namespace tbhub::agent {

std::string rank_host_name(const std::string& task_id, int rank) {
  return fmt::format("rank-{}-{}", rank, task_id);
}

std::string host_in_container(const std::string& host) {
  return http::is_loopback(host) ? "host.docker.internal" : host;
}

}  // namespace tbhub::agent
