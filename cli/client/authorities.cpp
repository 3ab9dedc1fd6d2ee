#include "cli/client/authorities.hpp"

#include "cli/client/terminal.hpp"
#include "common/base/files.hpp"
#include "common/http/authority.hpp"
#include "common/http/client.hpp"
#include "common/protocol/enrolment.hpp"

namespace tbhub::cli {
namespace {

constexpr int kUpgradeRequired = 426;
constexpr Duration kFirstContactTimeout = 10s;

Path pin_file(const http::Address& master) {
  return user_state_directory() / "authorities" / fmt::format("{}_{}.crt", lower(master.host), master.port);
}

http::Response get_from(const http::Address& master, std::string_view path) {
  return http::fetch(master, {.target = std::string(path)},
                     {.timeout = kFirstContactTimeout, .max_body_bytes = kMiB});
}

bool is_trusted_with(http::Address master, const http::Trust& trust) {
  master.trust = trust;
  try {
    get_from(master, "/healthz");
    return true;
  } catch (const http::UntrustedCertificate&) {
    return false;
  }
}

/// Returns the cluster's own authority, or an empty text if the master's certificate is from another.
std::string authority_of(http::Address master) {
  master.trust = {.skip_verify = true};
  const std::string offered = http::authority_in(get_from(master, protocol::kAuthorityPath).body);
  return !offered.empty() && is_trusted_with(master, {.authority = offered}) ? offered : "";
}

bool agrees(std::string_view question) {
  const std::string answer = lower(trim(ask(fmt::format("{} (yes/no) ", question), false)));
  return answer == "yes" || answer == "y";
}

void require_consent(const http::Address& master, const std::string& offered, std::string expected) {
  // Browsers and openssl show a fingerprint with colons or spaces.
  std::erase_if(expected, [](char c) { return c == ':' || c == ' '; });
  if (lower(expected) == offered) return;
  if (!expected.empty()) {
    throw Error(Code::PermissionDenied,
                "the authority of {} has the fingerprint {}, not the one that you gave", master.url(),
                offered);
  }
  if (exists(pin_file(master))) {
    throw Error(
        Code::PermissionDenied,
        "{} has another authority than at your last login, so somebody may be posing as it. If its operator "
        "confirms the fingerprint {}, give that with --fingerprint",
        master.url(), offered);
  }
  say(
      fmt::format("{} has a certificate from its cluster's own authority, whose fingerprint is\n  {}\n"
                  "Your operator can give you the true one, which is in the master's log.",
                  master.url(), offered));
  if (!agrees("Trust it from now on?"))
    throw Error(Code::PermissionDenied, "the certificate was not accepted; in a script, give --fingerprint");
}

void unpin(const http::Address& master) {
  say(fmt::format("{} now has a certificate that this system trusts, in place of its cluster's own.",
                  master.url()));
  if (!agrees("Is that as its operator meant it?")) {
    throw Error(Code::PermissionDenied, "the certificate was not accepted; in a script, delete {} first",
                pin_file(master).string());
  }
  std::filesystem::remove(pin_file(master));
}

}  // namespace

std::string pinned_authority(const http::Address& master) {
  return exists(pin_file(master)) ? pin_file(master).string() : "";
}

void pin_authority(const http::Address& master, std::string_view certificate) {
  make_private_directory(pin_file(master).parent_path());
  replace_file(pin_file(master), certificate, Durability::Synced);
}

http::Address establish_trust_in(http::Address master, const std::string& fingerprint) {
  const std::string pinned = pinned_authority(master);
  const bool has_cert_file = !master.trust.ca_file.empty() && master.trust.ca_file != pinned;
  master.tls = master.tls || has_cert_file || !fingerprint.empty() ||
               get_from(master, "/info").status == kUpgradeRequired;
  if (!master.tls) {
    if (!http::is_loopback(master.host))
      say(fmt::format("Warning: {} has no TLS, so your login can be read on the network.", master.url()));
    return master;
  }
  if (fingerprint.empty()) {
    if (has_cert_file || (!pinned.empty() && is_trusted_with(master, {.ca_file = pinned}))) return master;
    if (is_trusted_with(master, {})) {
      if (!pinned.empty()) unpin(master);
      return master;
    }
  }
  const std::string offered = authority_of(master);
  if (offered.empty() && !fingerprint.empty()) {
    throw Error(Code::PermissionDenied,
                "the certificate of {} is not from its cluster's own authority, so leave out --fingerprint",
                master.url());
  }
  if (offered.empty()) {
    throw Error(
        Code::PermissionDenied,
        "the certificate of {} is not trusted, and is not from its cluster's own authority; check the "
        "address, or give the certificate of whoever signed it with --cert",
        master.url());
  }
  require_consent(master, http::fingerprint_in(offered), fingerprint);
  pin_authority(master, offered);
  return master;
}

}  // namespace tbhub::cli
