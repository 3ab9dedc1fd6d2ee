#include "master/config/jobs.hpp"

#include "master/config/storage.hpp"
#include "master/config/stores.hpp"

namespace tbhub::master {
namespace {

ServiceAccount read_service_account(const Setting& item) {
  if (!item.is_map()) return {.name = item.required_text()};
  item.allow_keys({"name", "users", "workspaces", "stores"});
  for (const Setting& store : item["stores"].items()) {
    if (store.is_map() && store["workspaces"].present())
      store["workspaces"].fail("move this up, to the service account");
  }
  const bool is_limited = item["users"].not_blank().present() || item["workspaces"].not_blank().present();
  ServiceAccount account{item["name"].required_text(), item["users"].texts(), item["workspaces"].texts(),
                         read_stores(item["stores"].not_blank())};
  if (is_limited && account.users.empty() && account.workspaces.empty())
    item.fail("nobody may use it; name a user or a workspace, or leave both keys out to let everybody");
  return account;
}

std::optional<std::int64_t> read_count(const Setting& setting) {
  return setting.not_blank().present() ? std::optional<std::int64_t>(setting.integer(0, 0, 1000000))
                                       : std::nullopt;
}

}  // namespace

JobRules read_job_rules(const Setting& section, const Setting& quotas) {
  section.allow_keys({"enabled", "output", "max_runtime", "service_accounts"});
  JobRules rules{.enabled = section["enabled"].boolean(false),
                 .output = section["output"].present() ? read_uri(section["output"]) : "",
                 .max_runtime = section["max_runtime"].time_limit({}),
                 .user_quota = {read_count(quotas["jobs_per_user"]), read_count(quotas["gpus_per_user"])},
                 .workspace_quota = {read_count(quotas["jobs_per_workspace"]),
                                     read_count(quotas["gpus_per_workspace"])}};
  for (const Setting& item : section["service_accounts"].items()) {
    const ServiceAccount& account = rules.service_accounts.emplace_back(read_service_account(item));
    if (std::ranges::count(rules.service_accounts, account.name, &ServiceAccount::name) > 1)
      item.fail("two service accounts have this name; keep one");
  }
  return rules;
}

}  // namespace tbhub::master
