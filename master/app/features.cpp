#include "master/app/features.hpp"

#include "master/compat/determined/missing_routes.hpp"
#include "master/compat/vertex/errors.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {

std::vector<BoundRoute> bound_routes(const Features& features) {
  std::vector<BoundRoute> routes;
  for_each_feature([&](const auto& table, auto services) {
    for (const auto& row : table) routes.push_back(row.bound_to(features.*services));
  });
  return routes;
}

ErrorStyle error_style() {
  const auto render = [](const Error& error, const http::Request& request) {
    return vertex::is_api_path(request.path()) ? vertex::error_response(error)
                                               : web::error_for(error, request);
  };
  const auto explain_missing_route = [](const http::Request& request, bool is_known_path) {
    if (vertex::is_api_path(request.path())) throw vertex::missing_route(request);
    if (!is_known_path) explain_missing_determined_route(request);
  };
  return {render, explain_missing_route};
}

}  // namespace tbhub::master
