#pragma once

#include <md5.h>

#include <array>
#include <memory>
#include <string>
#include <string_view>

namespace tbhub::agent {

/// Computes an MD5, only for comparison with the hashes that stores give. A copy of this object continues
/// from the same state.
class Md5 {
 public:
  Md5() { MD5Init(&state_); }

  void add(std::string_view bytes) {
    MD5Update(&state_, reinterpret_cast<const std::uint8_t*>(std::to_address(bytes.begin())), bytes.size());
  }

  /// Returns the hash of the bytes so far, in lower-case hex.
  [[nodiscard]] std::string hex() const {
    MD5_CTX state = state_;
    std::array<char, MD5_DIGEST_STRING_LENGTH> text{};
    return MD5End(&state, text.data());
  }

 private:
  MD5_CTX state_{};
};

}  // namespace tbhub::agent
