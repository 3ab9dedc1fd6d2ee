#include "agent/drivers/docker/output.hpp"

#include <nlohmann/json.hpp>

#include "common/base/log.hpp"
#include "common/base/pause.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kLongestLogRetry = 2s;
constexpr Duration kLongestStreamLag = 10s;

/// Returns nothing while the container runs.
std::optional<Ending> ending_of(const DockerEngine& docker, const std::string& name) {
  const Json container = docker.find("/containers/" + name + "/json");
  if (container.is_null()) return Ending{};
  const Json& state = container.at("State");
  if (state.at("Running")) return std::nullopt;
  if (state.at("Status") == "created") return Ending{};
  return Ending{state.at("ExitCode").get<int>(), state.at("OOMKilled")};
}

/// Docker 20.10 may end a log's stream before a container's last lines.
void read_last_lines(const DockerEngine& docker, const std::string& name, LogPosition position,
                     const Driver::Output& output, const std::stop_token& stop) {
  // Neither stream lags this far behind the other, so a silent one need not have the whole log sent again.
  const Time earliest = std::max(position.out, position.err) - kLongestStreamLag;
  position = {std::max(position.out, earliest), std::max(position.err, earliest)};
  do {
    try {
      return docker.follow_logs(name, position, output, stop);
    } catch (const Error& error) {
      if (!is_transient(error))
        return log::warning("the log of {} may lack its last lines: {}", name, error.what());
    }
  } while (pause(stop, kLongestLogRetry));
}

}  // namespace

std::optional<Ending> follow_container(const DockerEngine& docker, const std::string& name, Time since,
                                       const Driver::Output& output, const std::stop_token& stop) {
  LogPosition position{since, since};
  std::optional<Ending> ending;
  for (Duration retry = 10ms; !ending; retry = std::min<Duration>(2 * retry, kLongestLogRetry)) {
    try {
      docker.follow_logs(name, position, output, stop);
    } catch (const Error& error) {
      log::debug("following {}: {}", name, error.what());
    }
    try {
      if (!stop.stop_requested()) ending = ending_of(docker, name);
    } catch (const Error& error) {
      log::warning("cannot watch {}: {}", name, error.what());
    }
    if (!ending && !pause(stop, retry)) return std::nullopt;
  }
  // A container without an exit code is gone, and its log with it.
  if (ending->code) read_last_lines(docker, name, position, output, stop);
  return stop.stop_requested() ? std::nullopt : ending;
}

}  // namespace tbhub::agent
