// The end-to-end tests check each reply against the file's schemas, and try each route as every kind of
// caller.

#include <yaml-cpp/yaml.h>

#include "common/protocol/enrolment.hpp"
#include "common/protocol/link.hpp"
#include "master/app/features.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::master {

TEST_CASE("docs/openapi.yaml has the server's routes and no others, each with the server's rule of access") {
  const Strings rules{"open", "agent", "user", "viewer", "editor", "manager", "admin"};
  Strings served{"GET " + std::string(protocol::kLinkPath) + " agent",
                 "GET " + std::string(protocol::kProofPath) + " agent",
                 "GET " + std::string(protocol::kTunnelPath) + " open",
                 "GET /proxy/{id}/{path} guest",
                 "GET /embed/{id}/{path} open",
                 "GET /font-roboto/{path} open",
                 "GET /ui/boards/{id}/runs guest"};
  for (const char* name : {"runs", "columns", "scalars", "chart"})
    served.push_back(fmt::format("GET /api/v1/tensorboards/{{id}}/{} guest", name));
  for_each_feature([&](const auto& table, auto /*services*/) {
    for (const auto& row : table) {
      served.push_back(fmt::format("{} {} {}", row.route.method, row.route.pattern,
                                   rules.at(static_cast<std::size_t>(row.route.access))));
    }
  });

  Strings described;
  const YAML::Node document = YAML::LoadFile("docs/openapi.yaml");
  for (const auto& path : document["paths"]) {
    for (const auto& operation : path.second) {
      if (operation.first.Scalar() == "parameters") continue;
      const auto rule = operation.second["x-access"].as<std::string>("(no x-access)");
      described.push_back(
          fmt::format("{} {} {}", upper(operation.first.Scalar()), path.first.Scalar(), rule));
      INFO(described.back());
      CHECK(operation.second["security"].IsDefined() == (rule == "open" || rule == "agent"));
    }
  }
  CHECK_THAT(described, Catch::Matchers::UnorderedEquals(served));
}

}  // namespace tbhub::master
