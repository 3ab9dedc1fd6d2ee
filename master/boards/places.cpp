// Where a user may point a board, and what lies there.

#include <nlohmann/json.hpp>

#include "master/accounts/lookup.hpp"
#include "master/boards/routes.hpp"
#include "master/config/storage.hpp"
#include "master/experiments/visibility.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kPathTimeout = 3s;
constexpr Duration kStoreTimeout = 15s;

/// Returns the rights of a board that the user would launch in the query's workspace.
Permissions permissions_of(const Call& call) {
  const std::string id = call.query().get("workspaceId");
  return call.permissions(
      {call.user().id, id.empty() ? kDefaultWorkspaceId : workspace_for(call, id_from(id, "workspace")).id});
}

/// Checks the folder and its children twice: under the requested name, and under the real path.
void leave_out_private(const BoardServices& services, const Call& call, const std::string& uri,
                       protocol::PathStatus& status) {
  for (const std::string& place : {uri, status.real_path}) {
    if (place.empty()) continue;
    Strings paths;
    for (const std::string& name : status.folders) paths.push_back(join_path(place, name));
    paths.push_back(place);
    const std::vector<bool> visible = visibility_of(services.database, call, {{call.user().id}}, paths);
    if (!visible.back()) {
      status = {protocol::PathState::Forbidden,
                fmt::format("{} belongs to an experiment or a user that you may not see", quote(uri))};
      return;
    }
    Strings kept;
    for (std::size_t i = 0; i < status.folders.size(); ++i) {
      if (visible[i]) kept.push_back(status.folders[i]);
    }
    status.folders = std::move(kept);
  }
}

/// Merges the answers, because the disks of several agents may each have a folder of that name.
protocol::PathStatus merged(const Links::Answers& answers) {
  protocol::PathStatus all;
  std::set<std::string> folders;
  for (const auto& [agent_id, answer] : answers) {
    for (const protocol::PathStatus& status : answer.paths) {
      if (all.state != protocol::PathState::Folder &&
          (status.state >= all.state || status.state == protocol::PathState::Folder))
        std::tie(all.state, all.message) = std::tie(status.state, status.message);
      folders.insert(status.folders.begin(), status.folders.end());
      all.has_event_files = all.has_event_files || status.has_event_files;
      all.is_partial = all.is_partial || status.is_partial || folders.size() > protocol::kMaxBrowsedFolders;
    }
  }
  all.folders.assign(folders.begin(), folders.end());
  all.folders.resize(std::min(folders.size(), protocol::kMaxBrowsedFolders));
  return all;
}

http::Response list_places(const Call& call) {
  const Permissions permissions = permissions_of(call);
  return reply({{"places", permissions.places()}, {"pools", permissions.pools()}});
}

http::Response list_folders(const BoardServices& services, const Call& call) {
  const Permissions permissions = permissions_of(call);
  const std::string uri = read_uri(Setting::from_json({{"uri", call.query().get("uri")}})["uri"]);
  permissions.require_path(uri, uri.starts_with('/') ? "the path" : "the URI");
  const protocol::Browse question{.uri = uri,
                                  .beginning = call.query().get("beginning"),
                                  .allowed_paths = permissions.reach({Source{.uri = uri}}, {}),
                                  .store = permissions.store_for(uri),
                                  .account = permissions.account()};
  std::map<std::string, protocol::MasterMessage> questions;
  for (const std::string& agent_id : call.directory().agents_with(uri)) questions[agent_id] = question;
  Links::Answers answers = services.links.ask(questions, uri.starts_with('/') ? kPathTimeout : kStoreTimeout);
  for (auto& [agent_id, answer] : answers) {
    for (protocol::PathStatus& status : answer.paths) leave_out_private(services, call, uri, status);
  }
  protocol::PathStatus found = merged(answers);
  if (answers.empty())
    found.message = questions.empty() ? "no connected agent sees this place" : "no agent answered in time";
  return reply({{"folders", found.folders},
                {"hasEventFiles", found.has_event_files},
                {"partial", found.is_partial},
                {"problem", found.message}});
}

}  // namespace

RouteTable<BoardServices> place_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/places", User, Worker, Retry}, list_places},
      {{"GET", "/api/v1/folders", User, AskAgent, Retry}, list_folders},
  };
}

}  // namespace tbhub::master
