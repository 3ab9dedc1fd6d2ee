#include "cli/accounts/lookup.hpp"

#include <nlohmann/json.hpp>

namespace tbhub::cli {

int find_user_id(const Client& client, const std::string& name) {
  return client.get(name.empty() ? "/me" : fmt::format("/users/{}/by-username", http::percent_encode(name)))
      .at("user")
      .at("id");
}

std::string workspace_path(const Client& client, const std::string& name) {
  const Json found =
      client.get("/workspaces?nameCaseSensitive=" + http::percent_encode(name)).at("workspaces");
  if (name.empty() || found.empty())
    throw Error(Code::NotFound, "there is no workspace {}; `tbhub workspace list` shows yours", quote(name));
  return fmt::format("/workspaces/{}", found.at(0).at("id").get<int>());
}

}  // namespace tbhub::cli
