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

void Policy::require_allowed(const std::vector<Source>& sources, const BoardConfig& config) const {
  require_pool(config.pool);
  for (const Source& source : sources) {
    if (is_within_any(source.uri, allowed_paths)) continue;
    throw Error(Code::PermissionDenied, "the path {} is not allowed; the master's security.allowed_paths {}",
                quote(source.uri), allowed_paths.empty() ? "is empty" : "are " + join(allowed_paths, ", "));
  }
  Strings images = allowed_images;
  images.push_back(defaults.image);
  const auto matches = [&](const std::string& pattern) {
    return fnmatch(pattern.c_str(), config.image.c_str(), 0) == 0;
  };
  if (!config.image.empty() && std::ranges::none_of(images, matches)) {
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

std::int64_t Policy::memory_limit(const Board& board) const {
  const std::int64_t asked = board.config.memory_bytes > 0 ? board.config.memory_bytes : defaults.memory;
  return std::min(std::max(asked, board.raised_memory), defaults.max_memory);
}

std::int64_t Policy::memory_reservation(std::int64_t limit) const {
  const double scale = std::max(1.0, static_cast<double>(limit) / static_cast<double>(defaults.memory));
  return std::min(limit, static_cast<std::int64_t>(static_cast<double>(defaults.memory_reservation) * scale));
}

}  // namespace tbhub::master
