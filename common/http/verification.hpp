#pragma once

// Private to this library: whether a server's certificate is the one that a client expects.

#include "common/http/openssl.hpp"
#include "common/http/url.hpp"

namespace tbhub::http {

class Verification {
 public:
  /// Throws if the trusted certificates cannot be read.
  explicit Verification(const Address& address);

  /// `X509_V_OK`, or OpenSSL's reason for not trusting the chain, which begins with the server's own.
  [[nodiscard]] int verdict_on(STACK_OF(X509) * chain) const;
  /// The name that the server is asked for.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  const Trust& trust_;
  const std::string& name_;
  /// Null if no authority has a say.
  std::shared_ptr<X509_STORE> authorities_;
};

std::string describe_verdict(int verdict);

}  // namespace tbhub::http
