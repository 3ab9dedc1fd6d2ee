#include "master/accounts/views.hpp"

#include <nlohmann/json.hpp>

namespace tbhub::master {

Json user_object(const User& user, const User& reader) {
  Json object{{"id", user.id},         {"username", user.name}, {"displayName", user.display_name},
              {"remote", user.remote}, {"admin", user.admin},   {"active", user.active}};
  if (!reader.admin && reader.id != user.id) return object;
  object["shortName"] = user.folder_name();
  object["quota"] = quota_object(user.quota);
  const protocol::UnixAccount& account = user.account;
  if (!account.user.empty()) object["agentUserGroup"]["agentUser"] = account.user;
  if (!account.group.empty()) object["agentUserGroup"]["agentGroup"] = account.group;
  if (account.uid >= 0) object["agentUserGroup"]["agentUid"] = account.uid;
  if (account.gid >= 0) object["agentUserGroup"]["agentGid"] = account.gid;
  return object;
}

Json quota_object(const Quota& quota) {
  return {{"boards", quota.boards ? Json(*quota.boards) : Json()},
          {"memory", quota.memory ? Json(*quota.memory) : Json()}};
}

Quota read_quota(const Setting& object) {
  object.allow_keys({"boards", "memory"});
  return read_quota(object["boards"], object["memory"]);
}

}  // namespace tbhub::master
