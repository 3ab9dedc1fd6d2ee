#include "master/model/policy.hpp"

#include <fnmatch.h>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::master {

Pool Policy::pool(const std::string& name) const {
  const auto found = pools.find(name);
  return found == pools.end() ? Pool() : found->second;
}

void Policy::require_pool(const std::string& name) const {
  if (pools.contains(name)) return;
  Strings names;
  for (const auto& entry : pools) names.push_back(entry.first);
  throw Error(Code::InvalidArgument, "there is no resource pool {}; the master's pools are {}", quote(name),
              join(names, ", "));
}

protocol::Store Policy::store_for(std::string_view uri) const {
  protocol::Store best;
  for (const protocol::Store& store : stores) {
    if (store.covers(uri) && store.prefix.size() > best.prefix.size()) best = store;
  }
  return best;
}

void Policy::require_path(const std::string& path, std::string_view role) const {
  if (!path.starts_with('/')) {
    if (store_for(path).covers(path)) return;
    Strings prefixes;
    for (const protocol::Store& store : stores) prefixes.push_back(store.prefix);
    throw Error(Code::PermissionDenied, "{} {} is under none of the master's stores; {}", role, quote(path),
                stores.empty() ? "its config lists none" : "they are " + join(prefixes, ", "));
  }
  if (is_within_any(path, allowed_paths)) return;
  throw Error(Code::PermissionDenied, "{} {} is not allowed; the master's security.allowed_paths {}", role,
              quote(path), allowed_paths.empty() ? "is empty" : "are " + join(allowed_paths, ", "));
}

bool Policy::allows_image(const std::string& name) const {
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
  };
  return name == defaults.image || std::ranges::any_of(allowed_images, matches);
}

void Policy::require_allowed(const std::vector<Source>& sources, const BoardConfig& config) const {
  require_pool(config.pool);
  for (const Source& source : sources) {
    if (!source.uri.empty()) require_path(source.uri, source.is_path() ? "the path" : "the URI");
  }
  for (const protocol::Mount& mount : config.mounts) {
    require_path(mount.host_path, "the bind mount of");
    if (!mount.read_only && !is_within_any(mount.host_path, writable_paths)) {
      throw Error(Code::PermissionDenied,
                  "{} is not in the master's security.writable_paths; mount it with read_only: true",
                  quote(mount.host_path));
    }
  }
  if (!config.image.empty() && !allows_image(config.image)) {
    Strings images = allowed_images;
    images.push_back(defaults.image);
    throw Error(
        Code::PermissionDenied,
        "the image {} is not allowed; use {}, or have it added to the master's security.allowed_images",
        quote(config.image), join(images, " or "));
  }
  if (config.memory_bytes > defaults.max_memory) {
    throw Error(Code::InvalidArgument,
                "{} of memory is over the master's task_container_defaults.max_memory, {}",
                format_size(config.memory_bytes), format_size(defaults.max_memory));
  }
}

Duration Policy::idle_timeout(const Board& board) const {
  return board.config.idle_timeout.value_or(tensorboard_timeout);
}

std::string Policy::image(const Board& board) const {
  return board.config.image.empty() ? defaults.image : board.config.image;
}

Strings Policy::environment(const Board& board) const {
  Strings variables = defaults.environment;
  variables.insert(variables.end(), board.config.environment.begin(), board.config.environment.end());
  return variables;
}

std::vector<protocol::Mount> Policy::mounts(const Board& board) const {
  const std::vector<protocol::Mount>& own = board.config.mounts;
  std::vector<protocol::Mount> all = defaults.mounts;
  std::erase_if(all, [&own](const protocol::Mount& mount) {
    return std::ranges::count(own, mount.container_path, &protocol::Mount::container_path) > 0;
  });
  all.insert(all.end(), own.begin(), own.end());
  return all;
}

std::int64_t Policy::memory_limit(const Board& board) const {
  const std::int64_t asked = board.config.memory_bytes > 0 ? board.config.memory_bytes : defaults.memory;
  return std::min(std::max(asked, board.raised_memory), defaults.max_memory);
}

protocol::AllocationSpec Policy::container_for(const Board& board) const {
  return {.allowed_paths = allowed_paths,
          .image = image(board),
          .force_pull = board.config.force_pull || defaults.force_pull,
          .tensorboard_args = board.config.tensorboard_args,
          .environment = environment(board),
          .mounts = mounts(board),
          .writable_paths = writable_paths,
          .memory_bytes = memory_limit(board),
          .cpus = defaults.cpus,
          .max_processes = defaults.max_processes,
          .pull_timeout_ms = defaults.pull_timeout / 1ms,
          .start_timeout_ms = defaults.start_timeout / 1ms};
}

std::int64_t Policy::memory_reservation(std::int64_t limit) const {
  const double scale = std::max(1.0, static_cast<double>(limit) / static_cast<double>(defaults.memory));
  return std::min(limit, static_cast<std::int64_t>(static_cast<double>(defaults.memory_reservation) * scale));
}

}  // namespace tbhub::master
