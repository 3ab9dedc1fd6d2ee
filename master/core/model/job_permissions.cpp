// What the operator's rules allow a job.

#include <fnmatch.h>

#include "master/core/model/job.hpp"
#include "master/core/model/permissions.hpp"

namespace tbhub::master {

const ServiceAccount* Permissions::service_account(const std::string& name) const {
  if (name.empty()) return nullptr;
  const Workspace* workspace = organisation_->workspace(workspace_id_);
  Strings usable;
  for (const ServiceAccount& account : policy_.jobs.service_accounts) {
    const bool may_use = (account.users.empty() && account.workspaces.empty()) ||
                         contains(account.users, user_->name) ||
                         (workspace != nullptr && contains(account.workspaces, workspace->name));
    if (!may_use) continue;
    if (fnmatch(lower(account.name).c_str(), lower(name).c_str(), 0) == 0) return &account;
    usable.push_back(account.name);
  }
  throw Error(Code::PermissionDenied,
              "there is no service account {} that you may use here; the master's jobs.service_accounts {}",
              quote(name), usable.empty() ? "has none for you" : "gives you " + join(usable, ", "));
}

protocol::Store Permissions::store_for(const JobSpec& job, const std::string& uri) const {
  if (uri.starts_with('/')) return {};
  const ServiceAccount* account = service_account(job.service_account);
  if (account == nullptr || account->stores.empty()) {
    const bool is_inherited = job.inherits_storage && (uri == job.output.uri() || uri == job.logs.uri());
    return store_for(uri, is_inherited ? uri : "");
  }
  protocol::Store best;
  for (protocol::Store store : account->stores) {
    store.prefix = personal(store.prefix);
    if (store.covers(uri) && store.prefix.size() > best.prefix.size()) best = std::move(store);
  }
  return best;
}

Strings Permissions::reach(const JobSpec& job) const {
  Strings roots = reach(job.paths, {});
  if (job.inherits_storage && job.output.root.starts_with('/') && is_in_default_storage(job.output.root))
    roots.push_back(policy_.default_storage.root);
  return roots;
}

void Permissions::require_destination(const JobSpec& job, const JobPlace& place) const {
  job.inherits_storage ? require_storage(place.root) : require_path(place.root, "the output");
  const std::string uri = place.uri();
  if (!uri.starts_with('/') && !store_for(job, uri).covers(uri)) {
    throw Error(Code::PermissionDenied,
                "the service account {} has no store for {}; choose another output or account",
                quote(job.service_account), quote(uri));
  }
  const auto holds_it = [&uri](const std::string& path) { return is_within(uri, normal_path(path)); };
  if (uri.starts_with('/') && place.folder.empty() && !policy_.jobs.writes_anywhere &&
      std::ranges::none_of(writable_paths(), holds_it)) {
    throw Error(Code::PermissionDenied,
                "{} is not in the master's security.writable_paths, so no job may take that very folder for "
                "its output",
                quote(uri));
  }
}

void Permissions::require_jobs_enabled() const {
  if (!policy_.jobs.enabled)
    throw Error(Code::PermissionDenied,
                "jobs are off; the operator turns them on with jobs.enabled in the master's config");
}

void Permissions::require_job(const JobSpec& job) const {
  require_jobs_enabled();
  require_valid_owner({}, {});
  if (role_on(*user_, {user_->id, workspace_id_}) < Role::Editor)
    throw Error(Code::PermissionDenied, "its owner {} is no editor of the workspace", quote(user_->name));
  if (!job.needs_confinement && !user_->admin)
    throw Error(Code::PermissionDenied, "{} submitted it as an admin, which they no longer are",
                quote(user_->name));
  if (account().uid == 0 || account().user == "root")
    throw Error(Code::PermissionDenied,
                "a job never runs as root; have an admin assign {} another Unix account", quote(user_->name));
  require_pool(job.pool);
  std::ignore = service_account(job.service_account);
  require_destination(job, job.output);
  require_destination(job, job.logs);
  for (const std::string& path : job.mounts) require_path(path, "the mount");
  for (const RankGroup& group : job.groups) {
    require_image(group.image);
    for (const std::string& uri : group.packages) {
      if (uri.starts_with('/')) require_path(uri, "the package");
      if (!uri.starts_with('/') && !store_for(job, uri).covers(uri))
        throw Error(Code::PermissionDenied,
                    "the package {} is in no store that the job may read; stage it in one", quote(uri));
    }
  }
}

}  // namespace tbhub::master
