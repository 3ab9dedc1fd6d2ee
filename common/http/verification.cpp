#include "common/http/verification.hpp"

#include <openssl/err.h>

#include <map>

#include "common/base/error.hpp"
#include "common/base/files.hpp"
#include "common/base/mutex.hpp"
#include "common/base/process.hpp"

namespace tbhub::http {
namespace {

bool uses_system_authorities(const Trust& trust) { return trust.ca_file.empty() && trust.authority.empty(); }

/// Loading authorities is slow, so it is done again only when their text has changed.
std::shared_ptr<X509_STORE> authorities_of(const Trust& trust) {
  static struct {
    Mutex mutex;
    std::map<std::string, std::pair<std::string, std::shared_ptr<X509_STORE>>> loaded GUARDED_BY(mutex);
  } cache;
  const std::string pem = trust.ca_file.empty() ? trust.authority : read_file(trust.ca_file);
  const Lock lock(cache.mutex);
  auto& [text, store] = cache.loaded[trust.authority.empty() ? "file " + trust.ca_file : "text"];
  if (store && text == pem) return store;

  std::shared_ptr<X509_STORE> fresh(X509_STORE_new(), X509_STORE_free);
  // This flag lets the file hold the server's own certificate in place of an authority's.
  X509_STORE_set_flags(fresh.get(), X509_V_FLAG_PARTIAL_CHAIN);
  int count = uses_system_authorities(trust) ? X509_STORE_set_default_paths(fresh.get()) : 0;
  // OpenSSL's default paths are those of the system that built it, and the archive carries it to others.
  if (uses_system_authorities(trust) && environment("SSL_CERT_FILE").empty())
    X509_STORE_load_file(fresh.get(), "/etc/ssl/certs/ca-certificates.crt");
  for (const Owned<BIO> reader = reader_of(pem); const Owned<X509> certificate = next_certificate(reader);)
    count += X509_STORE_add_cert(fresh.get(), certificate.get());
  ERR_clear_error();
  if (count == 0) throw Error(Code::InvalidArgument, "{} holds no PEM certificate", quote(trust.ca_file));
  text = pem;
  store = fresh;
  return fresh;
}

int verify_name(X509* certificate, const std::string& name) {
  constexpr int kNoAddress = -2;
  const int fits = X509_check_ip_asc(certificate, name.c_str(), 0);
  if (fits != kNoAddress) return fits == 1 ? X509_V_OK : X509_V_ERR_IP_ADDRESS_MISMATCH;
  return X509_check_host(certificate, name.data(), name.size(), 0, nullptr) == 1
             ? X509_V_OK
             : X509_V_ERR_HOSTNAME_MISMATCH;
}

}  // namespace

Verification::Verification(const Address& address)
    : trust_(address.trust), name_(trust_.server_name.empty() ? address.host : trust_.server_name) {
  if (address.tls && trust_.fingerprint.empty() && !trust_.skip_verify) authorities_ = authorities_of(trust_);
}

int Verification::verify_chain(STACK_OF(X509) * chain) const {
  X509* own = sk_X509_value(chain, 0);
  if (own == nullptr) return X509_V_ERR_UNSPECIFIED;
  if (!trust_.fingerprint.empty())
    return fingerprint_of(own) == trust_.fingerprint ? X509_V_OK : X509_V_ERR_APPLICATION_VERIFICATION;
  if (trust_.skip_verify) return X509_V_OK;

  const Owned<X509_STORE_CTX> check(X509_STORE_CTX_new(), X509_STORE_CTX_free);
  if (!check || X509_STORE_CTX_init(check.get(), authorities_.get(), own, chain) != 1 ||
      X509_STORE_CTX_set_default(check.get(), "ssl_server") != 1)
    return X509_V_ERR_UNSPECIFIED;
  // The level at which Debian's OpenSSL refuses weak keys and signatures in a handshake.
  X509_VERIFY_PARAM_set_auth_level(X509_STORE_CTX_get0_param(check.get()), 2);
  if (X509_verify_cert(check.get()) != 1)
    return std::max(X509_STORE_CTX_get_error(check.get()), X509_V_ERR_UNSPECIFIED);
  const STACK_OF(X509)* path = X509_STORE_CTX_get0_chain(check.get());
  if (!uses_system_authorities(trust_) && is_cluster_authority(sk_X509_value(path, sk_X509_num(path) - 1)))
    return X509_V_OK;
  return verify_name(own, name_);
}

std::string describe_verify_result(int verify_result) {
  if (verify_result == X509_V_ERR_APPLICATION_VERIFICATION)
    return "it has another certificate than the one it announced";
  return fmt::format("its certificate is not trusted ({})", X509_verify_cert_error_string(verify_result));
}

}  // namespace tbhub::http
