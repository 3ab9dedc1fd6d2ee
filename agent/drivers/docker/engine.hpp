#pragma once

#include "agent/drivers/driver.hpp"
#include "common/base/json.hpp"
#include "common/base/mutex.hpp"
#include "common/http/client.hpp"

namespace tbhub::agent {

/// How far a container's log has been read. Docker's times are in order only within stdout or within stderr.
struct LogPosition {
  Time out;
  Time err;
};

/// Docker's Engine API. A refusal is thrown as an `Error` with Docker's own message: `NotFound`,
/// `AlreadyExists` for a conflict, and otherwise `FailedPrecondition`.
class DockerEngine {
 public:
  explicit DockerEngine(const std::string& socket);

  void ping() const;
  Json get(const std::string& path) const;
  /// Returns null if there is no such object.
  Json find(const std::string& path) const;
  /// Lists the objects that have all these labels. The path ends in `?` or `&`.
  Json labelled(const std::string& path, const Json& labels) const;
  void post(const std::string& path, const Json& body) const;
  void remove(const std::string& path) const;

  void pull(const std::string& image, const protocol::RegistryLogin& login, const Driver::Progress& progress,
            Duration limit, const std::stop_token& stop) const;
  /// Passes on the lines after `position`, and advances it. Returns when the container has stopped, and
  /// throws if the stream broke off first.
  void follow_logs(const std::string& container, LogPosition& position, const Driver::Output& output,
                   const std::stop_token& stop) const;

 private:
  http::Response call(http::Request request, const http::FetchOptions& options) const;
  void read_version() const;

  http::Address address_;
  mutable Mutex mutex_;
  /// The daemon's own API version is used, because no version is accepted by both old and new releases. The
  /// calls made here are the same in all.
  mutable std::string version_prefix_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
