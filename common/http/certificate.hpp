#pragma once

#include <memory>
#include <mutex>
#include <thread>

#include "common/base/files.hpp"

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming)
}

namespace tbhub::http {

/// A server's certificate and key, from PEM files that are read again when they change.
class Certificate {
 public:
  /// Throws if the two do not make a pair. Later, such a state of the files leaves the last good pair in use.
  Certificate(Path chain_file, Path key_file);

  [[nodiscard]] std::shared_ptr<boost::asio::ssl::context> context() const;
  /// For `Trust::fingerprint`.
  [[nodiscard]] std::string fingerprint() const;

 private:
  /// Returns whether the files had changed.
  bool load();
  void watch(const std::stop_token& stop);

  Path chain_file_;
  Path key_file_;
  std::string loaded_digest_;
  mutable std::mutex mutex_;
  std::shared_ptr<boost::asio::ssl::context> context_;
  std::jthread watcher_;
};

/// Unless the file exists, fills it with a new key and a certificate that is signed with that key.
void ensure_self_signed(const Path& file);
/// Fills it with the one such pair that follows from the secret.
void derive_self_signed(const Path& file, std::string_view secret);

}  // namespace tbhub::http
