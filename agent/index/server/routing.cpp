#include "agent/index/server/routing.hpp"

#include <algorithm>

namespace tbhub::agent::data {

std::optional<PageRoute> page_route_of(std::string_view path) {
  constexpr std::string_view kExperiment = "/experiment/";
  if (path.starts_with(kExperiment))
    path.remove_prefix(std::min(path.find('/', kExperiment.size()), path.size()));
  if (path == "/data/runs") return PageRoute::Runs;
  if (path == "/data/plugin/timeseries/tags") return PageRoute::TimeSeriesTags;
  if (path == "/data/plugin/timeseries/timeSeries") return PageRoute::TimeSeries;
  if (path == "/data/plugin/scalars/tags") return PageRoute::ScalarTags;
  if (path == "/data/plugin/scalars/scalars_multirun") return PageRoute::ScalarsOfRuns;
  if (path == "/data/plugin/scalars/scalars") return PageRoute::Scalars;
  return std::nullopt;
}

}  // namespace tbhub::agent::data
