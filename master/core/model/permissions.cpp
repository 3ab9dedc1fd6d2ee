#include "master/core/model/permissions.hpp"

#include <fnmatch.h>
#include "common/protocol/path_status.hpp"

namespace tbhub::master {
namespace {

bool is_personal(const std::string& entry) { return entry.find(kUserPlaceholder) != std::string::npos; }

/// Returns `path` with a mark after `trusted`, which keeps an agent from following links in the rest.
std::string marked(const std::string& trusted, const std::string& path) {
  if (path == trusted) return path;
  const std::string head = trusted == "/" ? "" : trusted;
  return head + std::string(protocol::kUntrustedFrom) + path.substr(head.size() + 1);
}

}  // namespace

std::string fixed_part(const std::string& entry) {
  if (!is_personal(entry)) return entry;
  const std::size_t slash = entry.rfind('/', entry.find(kUserPlaceholder));
  return entry.substr(0, slash == 0 || entry[slash - 1] == '/' ? slash + 1 : slash);
}

Permissions::Permissions(const Policy& policy, OrganisationPtr organisation, Ownership ownership)
    : policy_(policy),
      organisation_(std::move(organisation)),
      workspace_id_(ownership.workspace_id),
      user_(organisation_->users.at(ownership.owner_id)) {}

bool Permissions::admits(const Limits& limits, const std::string& entry) const {
  const auto limit = limits.find(entry);
  if (limit == limits.end()) return true;
  const Workspace* workspace = organisation_->workspace(workspace_id_);
  return workspace != nullptr && contains(limit->second, workspace->name);
}

std::string Permissions::personal(std::string entry) const {
  for (std::size_t at = entry.find(kUserPlaceholder); at != std::string::npos;
       at = entry.find(kUserPlaceholder, at + user_->folder_name().size())) {
    entry.replace(at, kUserPlaceholder.size(), user_->folder_name());
  }
  return entry;
}

template <class Test>
std::string Permissions::elsewhere(const Test& allows) const {
  for (const auto& [id, workspace] : organisation_->workspaces) {
    // Only a private board's message names another workspace, because others may read any other board's.
    if (workspace_id_ != kDefaultWorkspaceId || role_on(*user_, {user_->id, id}) < Role::Editor) continue;
    if (allows(Permissions(policy_, organisation_, {user_->id, id})))
      return fmt::format(" outside the workspace {}, which --workspace chooses", quote(workspace.name));
  }
  return "";
}

Strings Permissions::places() const {
  Strings places;
  for (const std::string& path : policy_.allowed_paths) {
    if (admits(policy_.path_limits, path)) places.push_back(personal(path));
  }
  for (const protocol::Store& store : policy_.stores) {
    if (admits(policy_.store_limits, store.prefix)) places.push_back(personal(store.prefix));
  }
  return places;
}

Strings Permissions::pools() const {
  Strings names;
  for (const auto& entry : policy_.pools) {
    if (admits(policy_.pool_limits, entry.first)) names.push_back(entry.first);
  }
  return names;
}

bool Permissions::is_in_default_storage(std::string_view path) const {
  return !policy_.default_storage.root.empty() && is_within(path, policy_.default_storage.root);
}

protocol::Store Permissions::store_for(std::string_view uri, const std::string& own_folder) const {
  protocol::Store best;
  for (protocol::Store store : policy_.stores) {
    if (!admits(policy_.store_limits, store.prefix)) continue;
    store.prefix = personal(store.prefix);
    if (store.covers(uri) && store.prefix.size() > best.prefix.size()) best = std::move(store);
  }
  if (best.prefix.empty() && is_in_default_storage(own_folder) && is_within(uri, own_folder))
    return policy_.default_storage_store;
  return best;
}

bool Permissions::is_in_upload_storage(std::string_view path) const {
  return !policy_.uploads.storage.empty() && is_within(path, policy_.uploads.storage);
}

bool Permissions::covers(const std::string& path) const {
  if (is_in_upload_storage(path)) return false;
  return path.starts_with('/') ? is_within_any(path, places()) : store_for(path).covers(path);
}

void Permissions::require_path(const std::string& path, std::string_view role) const {
  if (covers(path)) return;
  if (is_in_upload_storage(path)) {
    throw Error(Code::PermissionDenied, "{} {} lies where tbhub keeps uploads; name an upload as {}NAME",
                role, quote(path), kUploadScheme);
  }
  const bool is_path = path.starts_with('/');
  const std::string where = elsewhere([&](const Permissions& other) { return other.covers(path); });
  if (!where.empty()) throw Error(Code::PermissionDenied, "{} {} is not allowed{}", role, quote(path), where);
  Strings known = places();
  std::erase_if(known, [&](const std::string& place) { return place.starts_with('/') != is_path; });
  if (!is_path) {
    throw Error(Code::PermissionDenied, "{} {} is under none of the master's stores; {}", role, quote(path),
                known.empty() ? "its config lists none for you" : "they are " + join(known, ", "));
  }
  throw Error(Code::PermissionDenied, "{} {} is not allowed; the master's security.allowed_paths {}", role,
              quote(path), known.empty() ? "has none for you" : "are " + join(known, ", "));
}

void Permissions::require_storage(const std::string& root) const {
  if (!is_in_default_storage(root)) require_path(root, "the checkpoint_storage");
}

bool Permissions::allows_image(const std::string& name) const {
  return name == policy_.defaults.image ||
         std::ranges::any_of(policy_.allowed_images, [&](const std::string& pattern) {
           return admits(policy_.image_limits, pattern) && fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
         });
}

void Permissions::require_may_show(const Source& source) const {
  const int home = source.ownership.workspace_id;
  if (home == workspace_id_ && home != kDefaultWorkspaceId) return;
  const std::string shown =
      source.is_upload() ? source.uri : fmt::format("experiment {}", source.experiment_id);
  if (role_on(*user_, source.ownership) == Role::None)
    throw Error(Code::PermissionDenied, "the board's owner {} may not see {}", quote(user_->name), shown);
  if (home != kDefaultWorkspaceId && workspace_id_ != kDefaultWorkspaceId) {
    throw Error(Code::PermissionDenied,
                "{} belongs to another workspace; show it there, or in a private board", shown);
  }
}

Permissions Permissions::for_source(const Source& source) const {
  return source.placed_by == 0
             ? *this
             : Permissions(policy_, organisation_, {source.placed_by, source.ownership.workspace_id});
}

void Permissions::require_sources(const std::vector<Source>& sources) const {
  for (const Source& source : sources) {
    if (source.experiment_id != 0 || source.is_upload()) require_may_show(source);
    if (source.is_upload() && policy_.uploads.storage.empty())
      throw Error(Code::FailedPrecondition, "the master's config has no uploads.storage any more");
    const bool is_own_folder =
        is_in_default_storage(source.experiment_path) && is_within(source.uri, source.experiment_path);
    if (source.uri.empty() || source.is_upload() || is_own_folder) continue;
    try {
      for_source(source).require_path(source.uri, source.is_path() ? "the path" : "the URI");
    } catch (const Error& error) {
      const std::string offer = upload_offer(policy_, source);
      throw Error(error.code(), "{}{}{}", error.what(), offer.empty() ? "" : "\nInstead, ", offer);
    }
  }
}

void Permissions::require_image(const std::string& image) const {
  if (image.empty() || allows_image(image)) return;
  Strings images = policy_.allowed_images;
  std::erase_if(images,
                [this](const std::string& pattern) { return !admits(policy_.image_limits, pattern); });
  images.push_back(policy_.defaults.image);
  throw Error(
      Code::PermissionDenied,
      "the image {} is not allowed{}; use {}, or have it added to the master's security.allowed_images",
      quote(image), elsewhere([&](const Permissions& other) { return other.allows_image(image); }),
      join(images, " or "));
}

void Permissions::require_pool(const std::string& pool) const {
  policy_.require_pool(pool);
  if (!admits(policy_.pool_limits, pool)) {
    throw Error(Code::PermissionDenied, "the resource pool {} is not allowed{}; choose another with --pool",
                pool, elsewhere([&](const Permissions& other) { return contains(other.pools(), pool); }));
  }
}

void Permissions::require_container(const BoardConfig& config) const {
  if (!policy_.isolates_boards && !user_->admin && !(config.environment.empty() && config.mounts.empty())) {
    throw Error(Code::PermissionDenied,
                "only an admin may set a board's environment variables or bind mounts, because without "
                "proxy.board_domain a board's page could act as its viewer");
  }
  for (const protocol::Mount& mount : config.mounts) {
    require_path(mount.host_path, "the bind mount of");
    // A sandboxed board has the agent's own account.
    if (!user_->admin && !policy_.uploads.storage.empty() &&
        is_within(policy_.uploads.storage, mount.host_path))
      throw Error(Code::PermissionDenied, "{} holds other people's uploads; mount a folder within it",
                  quote(mount.host_path));
    const auto holds_it = [&](const std::string& path) {
      return is_within(mount.host_path, normal_path(path));
    };
    if (!mount.read_only && std::ranges::none_of(writable_paths(), holds_it)) {
      throw Error(Code::PermissionDenied,
                  "{} is not in the master's security.writable_paths; mount it with read_only: true",
                  quote(mount.host_path));
    }
  }
  require_image(config.image);
  if (config.memory_bytes > policy_.defaults.max_memory) {
    throw Error(Code::InvalidArgument,
                "{} of memory is over the master's task_container_defaults.max_memory, {}",
                format_size(config.memory_bytes), format_size(policy_.defaults.max_memory));
  }
}

bool Permissions::is_personal_grant(const std::string& entry) const {
  return is_personal(entry) || !user_->account.empty() || policy_.has_accounts_by_name;
}

void Permissions::require_valid_owner(const std::vector<Source>& sources, const BoardConfig& config) const {
  if (!user_->active)
    throw Error(Code::PermissionDenied, "its owner {} has been deactivated", quote(user_->name));
  if (workspace_id_ != kDefaultWorkspaceId && organisation_->workspace(workspace_id_) == nullptr)
    throw Error(Code::NotFound, "its workspace has been deleted");
  if (!user_->admin && !config.environment.empty() && !config.needs_container) {
    throw Error(Code::PermissionDenied,
                "its environment was set by {} as an admin, which they no longer are; launch it anew",
                quote(user_->name));
  }
  if (role_on(*user_, {user_->id, workspace_id_}) != Role::None) return;
  Strings entries = policy_.allowed_paths;
  for (const protocol::Store& store : policy_.stores) entries.push_back(store.prefix);
  for (const std::string& entry : entries) {
    const auto lies_there = [&](const Source& source) {
      return source.experiment_id == 0 && protocol::Store{.prefix = personal(entry)}.covers(source.uri);
    };
    if (is_personal_grant(entry) && (!config.mounts.empty() || std::ranges::any_of(sources, lies_there))) {
      throw Error(Code::PermissionDenied,
                  "it reads with the own rights of {}, who has left the workspace; launch it anew",
                  quote(user_->name));
    }
  }
}

void Permissions::require_board(const std::vector<Source>& sources, const BoardConfig& config) const {
  require_valid_owner(sources, config);
  require_pool(config.pool);
  require_sources(sources);
  require_container(config);
}

Strings Permissions::reach(const std::vector<Source>& sources,
                           const std::vector<protocol::Mount>& mounts) const {
  Strings named;
  Strings roots;
  for (const protocol::Mount& mount : mounts) named.push_back(mount.host_path);
  for (const Source& source : sources) {
    const std::string& folder = source.experiment_path;
    named.insert(named.end(), {source.uri, folder});
    if (folder.starts_with('/') && is_in_default_storage(folder) && !covers(folder))
      roots.push_back(marked(policy_.default_storage.root, folder));
  }
  for (const std::string& entry : policy_.allowed_paths) {
    if (!admits(policy_.path_limits, entry)) continue;
    const std::string root = personal(entry);
    if (!is_personal_grant(entry) || workspace_id_ == kDefaultWorkspaceId) {
      roots.push_back(marked(fixed_part(entry), root));
      continue;
    }
    // Only the named paths are opened. Otherwise a colleague could put a link into a shared folder, and read
    // all of the owner's files through it.
    for (const std::string& path : named) {
      if (path.starts_with('/') && is_within(path, root)) roots.push_back(marked(fixed_part(entry), path));
    }
  }
  return roots;
}

Strings Permissions::writable_paths() const {
  Strings paths;
  for (const std::string& entry : policy_.writable_paths)
    paths.push_back(marked(fixed_part(entry), personal(entry)));
  return paths;
}

protocol::UnixAccount Permissions::account() const {
  if (!user_->account.empty()) return user_->account;
  protocol::UnixAccount account = policy_.default_account;
  if (!policy_.has_accounts_by_name) return account;
  std::vector<int> taken_uids;
  for (const auto& [id, other] : organisation_->users) {
    if (other->account.user == user_->folder_name()) return account;
    if (other->account.uid >= 0) taken_uids.push_back(other->account.uid);
  }
  account.namesake = user_->folder_name();
  account.taken_uids = std::move(taken_uids);
  return account;
}

std::string upload_offer(const Policy& policy, const Source& source) {
  const std::string& storage = policy.uploads.storage;
  if (storage.empty() || source.experiment_id != 0 || is_within(source.uri, storage)) return "";
  return fmt::format("`tbhub upload {}` sends logs from any machine on which you can read them",
                     source.is_path() ? shell_word(source.uri) : "FOLDER");
}

protocol::PersonalFolders personal_folders(const Policy& policy) {
  const std::string& output = policy.jobs.output;
  const std::string root = fixed_part(output);
  if (root == output) return {};
  return {root, static_cast<int>(split(std::string_view(output).substr(root.size()), '/').size())};
}

}  // namespace tbhub::master
