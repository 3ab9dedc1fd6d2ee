#include "master/accounts/lookup.hpp"

#include <limits>

namespace tbhub::master {

Workspace workspace_for(const Call& call, int id) {
  const OrganisationPtr organisation = call.organisation();
  const Workspace* workspace = organisation->workspace(id);
  if (workspace == nullptr || !is_open_to(call, {call.user().id, id}))
    throw Error(Code::NotFound, "there is no workspace {}", id);
  return *workspace;
}

std::optional<int> chosen_workspace(const Call& call, const Setting& id, const Setting& name) {
  const int number = id.integer(0, 0, std::numeric_limits<int>::max());
  if (name.text().empty()) return number == 0 ? std::nullopt : std::optional(workspace_for(call, number).id);
  const OrganisationPtr organisation = call.organisation();
  const Workspace* workspace = organisation->workspace_named(name.text());
  if (workspace == nullptr || !is_open_to(call, {call.user().id, workspace->id}))
    throw Error(Code::NotFound, "there is no workspace {}; `tbhub workspace list` shows yours",
                quote(name.text()));
  if (number != 0 && number != workspace->id)
    id.fail("this is not the ID of the workspace that is named too");
  return workspace->id;
}

UserPtr user_with_id(const Call& call, std::string_view id) {
  UserPtr user = call.organisation()->user(id_from(id, "user"));
  if (!user) throw Error(Code::NotFound, "there is no user {}", quote(id));
  return user;
}

UserPtr user_named(const Call& call, std::string_view name) {
  UserPtr user = call.organisation()->user_named(name);
  if (!user) throw Error(Code::NotFound, "there is no user {}", quote(name));
  return user;
}

}  // namespace tbhub::master
