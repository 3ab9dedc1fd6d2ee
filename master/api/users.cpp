#include <nlohmann/json.hpp>

#include "master/api/handlers.hpp"
#include "master/api/objects.hpp"
#include "master/model/experiment.hpp"

namespace tbhub::master::api {
namespace {

http::Response described(const User& user) { return reply({{"user", user_object(user)}}); }

UserPtr user_by_id(const Call& call) {
  for (const UserPtr& user : call.master.accounts.users()) {
    if (user->id == parse_integer(call.parameter)) return user;
  }
  throw Error(Code::NotFound, "there is no user {}", quote(call.parameter));
}

std::string read_user_name(const Setting& setting) {
  std::string name = read_display_name(setting);
  if (name.empty() || printable(name) != name || trim(name) != name || name.find('/') != std::string::npos) {
    setting.fail("expected a printable name with no slash, and no space at either end");
  }
  return name;
}

std::string read_password(const Setting& body) {
  const std::string password = body["password"].text();
  if (password.empty()) body["password"].fail("every user needs one");
  return body["isHashed"].boolean(false) ? password : prehash(password);
}

void refuse_unsupported(const Setting& user) {
  if (user["remote"].boolean(false))
    user["remote"].fail("tbhub has no single sign-on; give the user a password");
  if (user["agentUserGroup"].present())
    user["agentUserGroup"].fail("users cannot be linked to Unix accounts");
}

}  // namespace

http::Response list_users(const Call& call) {
  const http::Query query = call.query();
  std::vector<UserPtr> users = call.master.accounts.users();
  if (!query.get("active").empty())
    std::erase_if(users, [&](const UserPtr& user) { return user->active != query.flag("active"); });
  const Page page(query, users.size());
  Json list = Json::array();
  for (std::size_t i = page.begin; i < page.end; ++i) list.push_back(user_object(*users[i]));
  return reply({{"users", list}, {"pagination", page.pagination()}});
}

http::Response get_user(const Call& call) { return described(*user_by_id(call)); }

http::Response get_user_by_name(const Call& call) {
  const UserPtr user = call.master.accounts.find_user(call.parameter);
  if (!user) throw Error(Code::NotFound, "there is no user {}", quote(call.parameter));
  return described(*user);
}

http::Response create_user(const Call& call) {
  const Setting body = call.body();
  body.allow_keys({"user", "password", "isHashed"});
  const Setting user = body["user"];
  user.allow_keys({"username", "displayName", "admin", "active", "remote", "agentUserGroup"});
  refuse_unsupported(user);
  return described(*call.master.accounts.add_user({.name = read_user_name(user["username"]),
                                                   .display_name = read_display_name(user["displayName"]),
                                                   .admin = user["admin"].boolean(false),
                                                   .active = user["active"].boolean(true)},
                                                  read_password(body)));
}

http::Response patch_user(const Call& call) {
  const Setting body = call.body();
  body.allow_keys(
      {"password", "isHashed", "username", "displayName", "admin", "active", "remote", "agentUserGroup"});
  refuse_unsupported(body);
  const UserPtr target = user_by_id(call);
  const bool own = target->id == call.user->id;
  if (!call.user->admin &&
      (!own || body["username"].present() || body["admin"].present() || body["active"].present())) {
    throw Error(Code::PermissionDenied,
                "you may change only your own password and display name; ask an admin");
  }
  if (own && call.user->admin && (!body["admin"].boolean(true) || !body["active"].boolean(true))) {
    throw Error(Code::FailedPrecondition,
                "that could leave the cluster without an admin; have another admin do it");
  }
  UserChange change;
  if (body["username"].present()) change.name = read_user_name(body["username"]);
  if (body["displayName"].present()) change.display_name = read_display_name(body["displayName"]);
  if (body["admin"].present()) change.admin = body["admin"].boolean(false);
  if (body["active"].present()) change.active = body["active"].boolean(false);
  if (body["password"].present()) change.prehashed_password = read_password(body);
  const UserPtr changed = call.master.accounts.change_user(target->id, change, call.request);
  if (change.name) call.master.control.call(event::OwnerRenamed{changed->id, changed->name});
  return described(*changed);
}

}  // namespace tbhub::master::api
