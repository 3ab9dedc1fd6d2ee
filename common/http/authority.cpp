#include "common/http/authority.hpp"

#include <openssl/err.h>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/http/openssl.hpp"

namespace tbhub::http {
namespace {

constexpr const char* kAuthorityOrganisation = "tbhub cluster authority";
/// The expiry is counted from 1970, so that a wrong clock does not matter.
constexpr Time kNoExpiry{std::chrono::days(200 * 365)};

void require_made(bool is_done) {
  if (!is_done) throw Error(Code::Internal, "OpenSSL could not make a certificate");
}

Owned<EVP_PKEY> new_key() { return {EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free}; }

template <class Write>
std::string pem_by(const Write& write) {
  const Owned<BIO> pem(BIO_new(BIO_s_mem()), BIO_vfree);
  require_made(pem && write(pem.get()) == 1);
  char* bytes = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(pem.get(), &bytes));
  return {bytes, size};
}

std::string pem_of(const X509* certificate) {
  return pem_by([certificate](BIO* pem) { return PEM_write_bio_X509(pem, certificate); });
}

/// A certificate that is yet to be signed.
class CertificateBuilder {
 public:
  /// Without an issuer, the certificate is self-signed.
  CertificateBuilder(Owned<EVP_PKEY> key, Time from, Time until, X509* issuer = nullptr)
      : key_(std::move(key)), issuer_(issuer == nullptr ? made_.get() : issuer) {
    const auto set_date = [](ASN1_TIME* date, Time time) {
      return ASN1_TIME_set(date, time.time_since_epoch() / 1s) != nullptr;
    };
    require_made(key_ && made_ && X509_set_pubkey(made_.get(), key_.get()) == 1 &&
                 set_date(X509_getm_notBefore(made_.get()), from) &&
                 set_date(X509_getm_notAfter(made_.get()), until));
  }

  CertificateBuilder& name(const char* field, const std::string& value) {
    require_made(X509_NAME_add_entry_by_txt(X509_get_subject_name(made_.get()), field, MBSTRING_ASC,
                                            reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1,
                                            0) == 1);
    return *this;
  }

  /// Browsers refuse two certificates of one issuer with the same number.
  CertificateBuilder& number() {
    const Owned<BIGNUM> serial(BN_new(), BN_free);
    require_made(serial && BN_rand(serial.get(), 127, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) == 1 &&
                 BN_to_ASN1_INTEGER(serial.get(), X509_get_serialNumber(made_.get())) != nullptr);
    return *this;
  }

  /// `value` is as in OpenSSL's config files.
  CertificateBuilder& extend(int extension, const std::string& value) {
    X509V3_CTX context{};
    X509V3_set_ctx(&context, issuer_, made_.get(), nullptr, nullptr, 0);
    const Owned<X509_EXTENSION> added(X509V3_EXT_conf_nid(nullptr, &context, extension, value.c_str()),
                                      X509_EXTENSION_free);
    require_made(added && X509_set_version(made_.get(), X509_VERSION_3) == 1 &&
                 X509_add_ext(made_.get(), added.get(), -1) == 1);
    return *this;
  }

  /// Returns the pair.
  std::string sign(EVP_PKEY* issuers_key = nullptr) {
    require_made(X509_set_issuer_name(made_.get(), X509_get_subject_name(issuer_)) == 1 &&
                 X509_sign(made_.get(), issuers_key == nullptr ? key_.get() : issuers_key, nullptr) > 0);
    return pem_of(made_.get()) + (issuer_ == made_.get() ? "" : pem_of(issuer_)) + pem_by([this](BIO* pem) {
             return PEM_write_bio_PrivateKey(pem, key_.get(), nullptr, nullptr, 0, nullptr, nullptr);
           });
  }

 private:
  Owned<EVP_PKEY> key_;
  Owned<X509> made_{X509_new(), X509_free};
  X509* issuer_;
};

/// The certificate's bytes must not change, because running pods know their agent by a derived pair's
/// fingerprint.
std::string self_signed(Owned<EVP_PKEY> key) {
  return CertificateBuilder(std::move(key), {}, Time(std::chrono::days(36500)))
      .name("CN", "tbhub gateway")
      .sign();
}

std::string alternative_names(const Strings& names) {
  Strings entries;
  for (const std::string& name : names) {
    const Owned<ASN1_OCTET_STRING> address(a2i_IPADDRESS(name.c_str()), ASN1_OCTET_STRING_free);
    if (address) {
      entries.push_back("IP:" + name);
    } else if (!name.empty() && lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.*") ==
                                    std::string::npos) {
      entries.push_back("DNS:" + lower(name));
    }
  }
  return join(entries, ",");
}

}  // namespace

std::string self_signed_pair() { return self_signed(new_key()); }

std::string derived_pair(std::string_view secret) {
  // Ed25519's signatures are deterministic, so the same key gives the same certificate.
  const std::string seed = sha256("certificate " + std::string(secret));
  return self_signed(
      {EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr,
                                    reinterpret_cast<const unsigned char*>(seed.data()), seed.size()),
       EVP_PKEY_free});
}

std::string authority_pair() {
  return CertificateBuilder(new_key(), {}, kNoExpiry)
      .name("O", kAuthorityOrganisation)
      .name("CN", "tbhub " + random_uuid())
      .number()
      .extend(NID_basic_constraints, "critical,CA:TRUE,pathlen:0")
      .extend(NID_key_usage, "critical,keyCertSign")
      .extend(NID_subject_key_identifier, "hash")
      .sign();
}

std::string issue_pair(std::string_view authority, const Strings& names, Time from,
                       std::optional<Time> until) {
  const Owned<X509> issuer = next_certificate(reader_of(authority));
  const Owned<EVP_PKEY> issuers_key(
      PEM_read_bio_PrivateKey(reader_of(authority).get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  require_made(issuer && issuers_key);
  return CertificateBuilder(new_key(), from, until.value_or(kNoExpiry), issuer.get())
      .name("CN", "tbhub master")
      .number()
      .extend(NID_basic_constraints, "critical,CA:FALSE")
      .extend(NID_key_usage, "critical,digitalSignature")
      .extend(NID_ext_key_usage, "serverAuth")
      .extend(NID_subject_key_identifier, "hash")
      .extend(NID_authority_key_identifier, "keyid")
      .extend(NID_subject_alt_name, alternative_names(names))
      .sign(issuers_key.get());
}

std::string authority_in(std::string_view pem) {
  const Owned<X509> first = next_certificate(reader_of(pem));
  ERR_clear_error();
  return first && is_cluster_authority(first.get()) ? pem_of(first.get()) : "";
}

std::string fingerprint_in(std::string_view pem) {
  return fingerprint_of(next_certificate(reader_of(pem)).get());
}

std::string fingerprint_of(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (certificate == nullptr || X509_digest(certificate, EVP_sha256(), hash.data(), &size) != 1) return "";
  return hex({reinterpret_cast<const char*>(hash.data()), size});
}

bool is_cluster_authority(const X509* certificate) {
  std::array<char, 64> organisation{};
  X509_NAME_get_text_by_NID(X509_get_subject_name(certificate), NID_organizationName, organisation.data(),
                            static_cast<int>(organisation.size()));
  return std::string_view(organisation.data()) == kAuthorityOrganisation;
}

}  // namespace tbhub::http
