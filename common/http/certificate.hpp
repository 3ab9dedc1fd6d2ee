#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <thread>

#include "common/base/files.hpp"

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming)
}

namespace tbhub::http {

/// A server's certificate and key. The constructors throw if the two do not make a pair. Later, such a fault
/// leaves the last good pair in use.
class Certificate {
 public:
  struct Pem {
    std::string chain;
    std::string key;
  };

  /// From PEM text that holds both.
  explicit Certificate(const std::string& pair);
  /// `source` is asked again every second. `origin` names it in messages.
  Certificate(std::string origin, std::function<Pem()> source);
  /// From PEM files that are read again when they change.
  static std::shared_ptr<const Certificate> from_files(const Path& chain_file, const Path& key_file);

  [[nodiscard]] std::shared_ptr<boost::asio::ssl::context> context() const;
  /// For `Trust::fingerprint`.
  [[nodiscard]] std::string fingerprint() const;

 private:
  /// Returns whether the pair is a new one.
  bool load(const Pem& pem);
  void watch(const std::function<Pem()>& source, const std::stop_token& stop);

  std::string origin_ = "the certificate's text";
  std::string loaded_digest_;
  mutable std::mutex mutex_;
  std::shared_ptr<boost::asio::ssl::context> context_;
  std::jthread watcher_;
};

}  // namespace tbhub::http
