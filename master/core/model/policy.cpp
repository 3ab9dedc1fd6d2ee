#include "master/core/model/policy.hpp"

#include "common/base/error.hpp"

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

protocol::Store Policy::own_store_for(std::string_view uri) const {
  protocol::Store best;
  for (const protocol::Store& store : stores) {
    if (store.covers(uri) && store.prefix.size() > best.prefix.size()) best = store;
  }
  return best;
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

protocol::RegistryLogin ContainerDefaults::login_for(std::string_view image_name,
                                                     const protocol::RegistryLogin& own) const {
  const std::string registry = protocol::registry_of_image(image_name);
  if (own.registry == registry) return own;
  return registry_login.registry == registry ? registry_login : protocol::RegistryLogin();
}

protocol::AllocationSpec Policy::container_for(const Board& board) const {
  return {.image = image(board),
          .force_pull = board.config.force_pull || defaults.force_pull,
          .tensorboard_args = board.config.tensorboard_args,
          .environment = environment(board),
          .mounts = mounts(board),
          .memory_bytes = memory_limit(board),
          .cpus = defaults.cpus,
          .max_processes = defaults.max_processes,
          .pull_timeout_ms = defaults.pull_timeout / 1ms,
          .start_timeout_ms = defaults.start_timeout / 1ms,
          .account = {.is_agents_own = default_account.is_agents_own},
          .registry_login = defaults.login_for(image(board), board.config.registry_login)};
}

std::int64_t Policy::memory_reservation(std::int64_t limit) const {
  const double scale = std::max(1.0, static_cast<double>(limit) / static_cast<double>(defaults.memory));
  return std::min(limit, static_cast<std::int64_t>(static_cast<double>(defaults.memory_reservation) * scale));
}

}  // namespace tbhub::master
