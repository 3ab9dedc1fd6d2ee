#pragma once

#include "agent/drivers/kubernetes/credentials.hpp"
#include "common/http/client.hpp"

namespace tbhub::agent::kubernetes {

/// The API server. Calls block, and may come from any thread.
class Api {
 public:
  Api(const KubernetesSettings& settings, const Path& scratch);

  /// The path of a core resource, such as `pods`, in the agent's namespace.
  [[nodiscard]] std::string path_of(std::string_view resource) const;
  Json get(const std::string& path, const std::stop_token& stop);
  Json create(const std::string& path, const Json& object, const std::stop_token& stop);
  /// The object may be gone already.
  void remove(const std::string& path, const std::stop_token& stop);
  /// Passes on each event until the server ends the stream.
  void watch(const std::string& path, const std::function<void(const Json&)>& take,
             const std::stop_token& stop);

  /// Returns the rights that the agent needs and lacks, such as `create pods`.
  Strings missing_rights();

 private:
  std::string call(const char* method, const std::string& path, const std::string& body,
                   const http::FetchOptions& options);

  ApiCredentials credentials_;
  std::string name_space_;
};

}  // namespace tbhub::agent::kubernetes
