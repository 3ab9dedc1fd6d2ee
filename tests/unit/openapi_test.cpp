// The end-to-end tests check each reply against the file's schemas.

#include <yaml-cpp/yaml.h>

#include "master/api/routes.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::master::api {

TEST_CASE("docs/openapi.yaml has the server's routes and no others, and knows which are open") {
  Strings served{"GET " + std::string(protocol::kLinkPath) + " open", "GET /proxy/{id}/{path}",
                 "GET /font-roboto/{path} open"};
  for (const Route& route : routes()) {
    served.push_back(
        fmt::format("{} {}{}", route.method, route.pattern, route.access < Access::User ? " open" : ""));
  }
  Strings described;
  const YAML::Node document = YAML::LoadFile("docs/openapi.yaml");
  for (const auto& path : document["paths"]) {
    for (const auto& operation : path.second) {
      if (operation.first.Scalar() == "parameters") continue;
      described.push_back(fmt::format("{} {}{}", upper(operation.first.Scalar()), path.first.Scalar(),
                                      operation.second["security"] ? " open" : ""));
    }
  }
  CHECK_THAT(described, Catch::Matchers::UnorderedEquals(served));
}

}  // namespace tbhub::master::api
