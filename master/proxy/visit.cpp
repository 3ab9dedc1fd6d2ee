#include "master/proxy/visit.hpp"

namespace tbhub::master {

std::optional<RunsPath> runs_path_of(std::string_view target) {
  constexpr std::string_view kApi = "/api/v1/tensorboards/";
  constexpr std::string_view kPage = "/ui/boards/";
  const bool is_page = target.starts_with(kPage);
  if (!is_page && !target.starts_with(kApi)) return std::nullopt;
  const std::string_view path = target.substr(0, target.find('?'));
  const std::size_t end = std::min(path.find('/', (is_page ? kPage : kApi).size()), path.size());
  const std::string_view inner = path.substr(end);
  if (inner != "/runs" && (is_page || (inner != "/scalars" && inner != "/columns" && inner != "/chart")))
    return std::nullopt;
  return RunsPath{path.substr(0, end), is_page};
}

}  // namespace tbhub::master
