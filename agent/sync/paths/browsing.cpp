#include "agent/sync/paths/browsing.hpp"

#include "common/base/paths.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent {
namespace {

constexpr int kMaxEntries = 200000;

/// As in a shell, a name that begins with a dot shows only when the prefix asks for it.
bool is_offered(const std::string& name, const std::string& prefix) {
  return name.starts_with(prefix) && printable(name) == name && !(name.starts_with('.') && prefix.empty());
}

protocol::PathStatus sort_and_limit(protocol::PathStatus status) {
  std::ranges::sort(status.folders);
  if (status.folders.size() > protocol::kMaxBrowsedFolders) {
    status.folders.resize(protocol::kMaxBrowsedFolders);
    status.is_partial = true;
  }
  return status;
}

}  // namespace

protocol::PathStatus browse_folder(const std::string& path, const std::string& prefix,
                                   const PathRules& rules) {
  const ActingAs user(identity_of(rules.account));
  const ResolvedRules resolved_rules(rules);
  Fd folder;
  protocol::PathStatus status = open_folder(path, resolved_rules, folder);
  if (status.state != protocol::PathState::Folder) return status;
  const std::string real_path = status.real_path = real_path_of(folder);
  int seen = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder.proc_path())) {
    status.is_partial = ++seen > kMaxEntries;
    if (status.is_partial) break;
    const std::string name = entry.path().filename();
    status.has_event_files = status.has_event_files || events::is_event_file(name);
    if (!is_offered(name, prefix)) continue;
    std::error_code gone;
    Fd target;
    const bool is_enterable =
        entry.is_symlink(gone)
            ? open_folder(entry.path(), resolved_rules, target).state == protocol::PathState::Folder
            : entry.is_directory(gone) && resolved_rules.allows(join_path(real_path, name));
    if (is_enterable) status.folders.push_back(name);
  }
  return sort_and_limit(std::move(status));
}

protocol::PathStatus browse_bucket(Bucket& bucket, const std::string& prefix) {
  protocol::PathStatus status{protocol::PathState::Folder};
  for (const ListedObject& object : bucket.list({}, {}).objects) {
    if (!object.is_folder && events::is_event_file(object.key)) status.has_event_files = true;
    if (object.is_folder && is_offered(object.key, prefix)) status.folders.push_back(object.key);
  }
  return sort_and_limit(std::move(status));
}

}  // namespace tbhub::agent
