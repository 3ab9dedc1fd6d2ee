#pragma once

#include <cstdint>
#include <string>
#include <string_view>

/// How an agent comes to know its cluster's authority. It fetches the certificate, and then, over TLS under
/// that authority, it and the master prove to each other that they hold the same secret.
namespace tbhub::protocol {

constexpr std::string_view kAuthorityPath = "/ca.crt";
/// Where an agent keeps that certificate, in its state directory.
constexpr std::string_view kAuthorityFileName = "authority.crt";
constexpr std::string_view kProofPath = "/agent-proof";
/// A request may have several proofs, with commas between them. The response has one.
constexpr std::string_view kProofHeader = "Tbhub-Proof";

/// A token that the master makes up names the authority too, and then no proof is needed.
struct AgentToken {
  static AgentToken parse(std::string_view text);
  [[nodiscard]] std::string text() const;

  std::string secret;
  /// The fingerprint, or nothing.
  std::string authority;
};

enum class Prover : std::uint8_t { Agent, Master };

/// A proof holds for one authority and one direction, so a false master can neither pass it on nor send it
/// back. The secret is the token's, or the digest of the agent's key.
std::string proof_by(Prover prover, std::string_view secret, std::string_view fingerprint);

}  // namespace tbhub::protocol
