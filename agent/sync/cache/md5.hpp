#pragma once

#include <md5.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>

namespace tbhub::agent {

/// Only for comparing with the hashes that object stores give. A copy goes on from where the original stands.
class Md5 {
 public:
  Md5() { MD5Init(&state_); }

  void add(std::string_view bytes) {
    MD5Update(&state_, reinterpret_cast<const std::uint8_t*>(std::to_address(bytes.begin())), bytes.size());
  }

  /// Of the bytes so far, in lower-case hex.
  [[nodiscard]] std::string hex() const {
    MD5_CTX state = state_;
    std::array<char, MD5_DIGEST_STRING_LENGTH> text{};
    return MD5End(&state, text.data());
  }

 private:
  MD5_CTX state_{};
};

}  // namespace tbhub::agent
