#pragma once

#include <set>
#include <thread>

#include "agent/drivers/kubernetes/api.hpp"

namespace tbhub::agent::kubernetes {

/// Follows the pods of one owner: it lists them, and then watches from where it was, until the server has
/// forgotten that place.
class PodWatch {
 public:
  /// The pod is null once it has gone.
  using Changed = std::function<void(const std::string& allocation_id, const Json& pod)>;

  /// Returns after the first list, and throws if that fails.
  PodWatch(Api& api, const std::string& owner, Changed changed);

 private:
  void list(const std::stop_token& stop);
  void follow(const std::stop_token& stop);
  void take(const Json& pod, bool is_gone);

  Api& api_;
  std::string path_;
  Changed changed_;
  std::set<std::string> known_;
  /// The resource version to watch from. It is empty if the pods must be listed again.
  std::string version_;
  std::jthread thread_;
};

}  // namespace tbhub::agent::kubernetes
