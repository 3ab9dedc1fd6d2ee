#include "common/protocol/enrolment.hpp"

#include "common/base/crypto.hpp"

namespace tbhub::protocol {
namespace {

constexpr std::string_view kAuthorityMark = ".authority-";

}  // namespace

AgentToken AgentToken::parse(std::string_view text) {
  const std::size_t mark = text.rfind(kAuthorityMark);
  if (mark == std::string_view::npos || mark == 0) return {std::string(text)};
  return {std::string(text.substr(0, mark)), std::string(text.substr(mark + kAuthorityMark.size()))};
}

std::string AgentToken::text() const {
  return authority.empty() ? secret : secret + std::string(kAuthorityMark) + authority;
}

std::string proof_by(Prover prover, std::string_view secret, std::string_view fingerprint) {
  return hmac(secret,
              (prover == Prover::Agent ? "tbhub agent " : "tbhub master ") + std::string(fingerprint));
}

}  // namespace tbhub::protocol
