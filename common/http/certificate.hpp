#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "common/base/files.hpp"
#include "common/base/mutex.hpp"

namespace boost::asio::ssl {
class context;  // NOLINT(readability-identifier-naming)
}

namespace tbhub::http {

/// A server's certificate and key. The constructors throw if the two do not match. A reload that fails leaves
/// the last good pair in use.
class Certificate {
 public:
  struct Pem {
    std::string chain;
    std::string key;
  };

  /// Takes PEM text that holds both the certificate and the key.
  explicit Certificate(const std::string& pair);
  /// Calls `source` again every second. `origin` names the source in messages.
  Certificate(std::string origin, std::function<Pem()> source);
  /// Reads PEM files, and reads them again when they change.
  static std::shared_ptr<const Certificate> from_files(const Path& chain_file, const Path& key_file);

  [[nodiscard]] std::shared_ptr<boost::asio::ssl::context> context() const;
  /// Returns the value that a client puts in `Trust::fingerprint`.
  [[nodiscard]] std::string fingerprint() const;

 private:
  /// Returns whether the pair is a new one.
  bool load(const Pem& pem);
  void watch(const std::function<Pem()>& source, const std::stop_token& stop);

  std::string origin_ = "the certificate's text";
  std::string loaded_digest_;
  mutable Mutex mutex_;
  std::shared_ptr<boost::asio::ssl::context> context_ GUARDED_BY(mutex_);
  std::jthread watcher_;
};

}  // namespace tbhub::http
