#pragma once

// Private to this library: whether a server's certificate is the one that a client expects.

#include "common/http/openssl.hpp"
#include "common/http/url.hpp"

namespace tbhub::http {

class Verification {
 public:
  /// Throws if the trusted certificates cannot be read.
  explicit Verification(const Address& address);

  /// Returns `X509_V_OK`, or OpenSSL's reason for not trusting the chain. The chain begins with the server's
  /// own certificate.
  [[nodiscard]] int verify_chain(STACK_OF(X509) * chain) const;
  /// The name that the server is asked for.
  [[nodiscard]] const std::string& name() const { return name_; }

 private:
  const Trust& trust_;
  const std::string& name_;
  /// The authorities are null if a fingerprint is expected or verification is skipped.
  std::shared_ptr<X509_STORE> authorities_;
};

std::string describe_verify_result(int verify_result);

}  // namespace tbhub::http
