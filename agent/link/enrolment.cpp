#include "agent/link/enrolment.hpp"

#include "common/base/crypto.hpp"
#include "common/base/log.hpp"
#include "common/http/authority.hpp"
#include "common/protocol/enrolment.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kEnrolmentLimit = 5s;
constexpr std::size_t kMaxCertificateBytes = 16 * kKiB;

http::Response ask(const http::Address& master, const http::Request& request, const std::stop_token& stop) {
  http::Response response = http::fetch(
      master, request, {.timeout = kEnrolmentLimit, .stop = stop, .max_body_bytes = kMaxCertificateBytes});
  if (response.status != 200) throw http::error_of(response);
  return response;
}

}  // namespace

Enrolment::Enrolment(AgentIdentity identity, const Path& state_dir)
    : identity_(std::move(identity)), file_(state_dir / protocol::kAuthorityFileName) {
  if (!exists(file_)) return;
  authority_ = http::authority_in(read_file(file_));
  if (authority_.empty()) {
    throw Error(
        Code::FailedPrecondition,
        "{} is not the certificate of a cluster's authority; delete it, and the agent learns that again",
        file_.string());
  }
  // A token that names another authority is the operator's word that the agent has moved.
  const std::string named = protocol::AgentToken::parse(identity_.token).authority;
  if (!named.empty() && named != http::fingerprint_in(authority_)) authority_.clear();
}

std::string Enrolment::authority() const {
  const Lock lock(mutex_);
  return authority_;
}

void Enrolment::complete(http::Address master, const std::stop_token& stop) {
  if (!authority().empty()) return;
  master.trust = {.skip_verify = true};
  const std::string offered =
      http::authority_in(ask(master, {.target = std::string(protocol::kAuthorityPath)}, stop).body);
  const std::string named = protocol::AgentToken::parse(identity_.token).authority;
  if (offered.empty() || (!named.empty() && named != http::fingerprint_in(offered)))
    throw other_cluster(master);
  master.trust = {.authority = offered};
  if (named.empty()) exchange_proofs(master, stop);

  replace_file(file_, offered, Durability::Synced);
  log::info("this agent now trusts only the cluster whose authority has the fingerprint {}",
            http::fingerprint_in(offered));
  const Lock lock(mutex_);
  authority_ = offered;
}

void Enrolment::exchange_proofs(const http::Address& master, const std::stop_token& stop) const {
  const auto proofs_by = [&](protocol::Prover prover) {
    Strings proofs;
    // Anybody could make the proof for an empty token.
    for (const std::string& secret : {digest(identity_.key), identity_.token}) {
      if (!secret.empty())
        proofs.push_back(proof_by(prover, secret, http::fingerprint_in(master.trust.authority)));
    }
    return proofs;
  };
  http::Request request{.target = std::string(protocol::kProofPath)};
  request.headers.add(protocol::kAgentIdHeader, identity_.agent_id);
  request.headers.add(protocol::kProofHeader, join(proofs_by(protocol::Prover::Agent), ","));
  const std::string answer(ask(master, request, stop).headers.get(protocol::kProofHeader));
  if (std::ranges::none_of(proofs_by(protocol::Prover::Master),
                           [&answer](const std::string& proof) { return secrets_equal(answer, proof); }))
    throw other_cluster(master);
}

Error Enrolment::other_cluster(const http::Address& master) const {
  const bool is_named = !protocol::AgentToken::parse(identity_.token).authority.empty();
  std::string advice;
  if (is_named) {
    advice = "; if the agent is to join that one, give it that master's agent token";
  } else if (!authority().empty()) {
    advice = fmt::format("; if the agent is to join that one, delete {} and start the agent again",
                         file_.string());
  }
  return {Code::Unavailable, "what answers at {} is no master of this agent's cluster{}", master.authority(),
          advice};
}

}  // namespace tbhub::agent
