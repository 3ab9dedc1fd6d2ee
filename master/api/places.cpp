// Where a user may point a board, and what lies there.

#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/lookup.hpp"
#include "master/api/visibility.hpp"
#include "master/core/model/sources.hpp"

namespace tbhub::master::api {
namespace {

constexpr Duration kPathLimit = 3s;
constexpr Duration kStoreLimit = 15s;

/// With the workspace's rules, but the reach of a board that the user could launch there.
Allowance allowance_of(const Call& call) {
  const std::string id = call.query().get("workspaceId");
  return call.allowance(
      {call.user().id, id.empty() ? kDefaultWorkspaceId : workspace_for(call, id_from(id, "workspace")).id});
}

/// Judges a folder and those in it both by the name that was asked for and by where that leads.
void leave_out_private(const Call& call, const std::string& uri, protocol::PathStatus& status) {
  for (const std::string& place : {uri, status.real_path}) {
    if (place.empty()) continue;
    Strings paths;
    for (const std::string& name : status.folders) paths.push_back(join_path(place, name));
    paths.push_back(place);
    const std::vector<bool> visible = visibility_of(call, {{call.user().id}}, paths);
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

/// Disks of several agents may each have a folder of that name.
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

}  // namespace

http::Response list_places(const Call& call) {
  const Allowance allowance = allowance_of(call);
  return reply({{"places", allowance.places()}, {"pools", allowance.pools()}});
}

http::Response list_folders(const Call& call) {
  const Allowance allowance = allowance_of(call);
  const std::string uri = read_uri(Setting::from_json({{"uri", call.query().get("uri")}})["uri"]);
  allowance.require_path(uri, uri.starts_with('/') ? "the path" : "the URI");
  const protocol::Browse question{.uri = uri,
                                  .beginning = call.query().get("beginning"),
                                  .allowed_paths = allowance.reach({Source{.uri = uri}}, {}),
                                  .store = allowance.store_for(uri),
                                  .account = allowance.account()};
  std::map<std::string, protocol::MasterMessage> questions;
  for (const std::string& agent_id : call.directory().agents_with(uri)) questions[agent_id] = question;
  Links::Answers answers = call.master.links.ask(questions, uri.starts_with('/') ? kPathLimit : kStoreLimit);
  for (auto& [agent_id, answer] : answers) {
    for (protocol::PathStatus& status : answer.paths) leave_out_private(call, uri, status);
  }
  protocol::PathStatus found = merged(answers);
  if (answers.empty())
    found.message = questions.empty() ? "no connected agent sees this place" : "no agent answered in time";
  return reply({{"folders", found.folders},
                {"hasEventFiles", found.has_event_files},
                {"partial", found.is_partial},
                {"problem", found.message}});
}

}  // namespace tbhub::master::api
