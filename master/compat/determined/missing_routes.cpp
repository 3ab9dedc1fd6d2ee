#include "master/compat/determined/missing_routes.hpp"

namespace tbhub::master {
namespace {

/// Whether the path lies in a part of Determined's API or web UI.
bool is_determined_path(std::string_view path) {
  constexpr std::string_view kParts =
      "agents allocations checkpoints commands config-policies experiment experiments groups job-queues "
      "job-queues-v2 master "
      "model models notebooks permissions preview-hp-search projects resource-pools resources roles runs "
      "shells tasks "
      "templates tensorboards tokens trial-comparison trials users webhooks workspaces";
  const std::vector<std::string_view> segments = split(path, '/');
  return path.starts_with("/det/") ||
         (path.starts_with("/api/v1/") && segments.size() > 2 && contains(split(kParts, ' '), segments[2]));
}

}  // namespace

void explain_missing_determined_route(const http::Request& request) {
  if (!is_determined_path(request.path())) return;
  throw Error(Code::Unimplemented,
              "tbhub does not serve {} {}; of Determined's API it has TensorBoards and detached mode",
              printable(request.method), quote(request.path()));
}

}  // namespace tbhub::master
