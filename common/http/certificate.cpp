#include "common/http/certificate.hpp"

#include <openssl/pem.h>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/http/socket.hpp"

namespace tbhub::http {
namespace {

constexpr Duration kCheckInterval = 1s;
/// Clients know it by its fingerprint, so its dates do not count.
constexpr int kSelfSignedDays = 36500;

using Key = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

void write_self_signed(const Path& file, const Key& key, const EVP_MD* hash) {
  const std::unique_ptr<X509, decltype(&X509_free)> owned(X509_new(), X509_free);
  const std::unique_ptr<BIO, decltype(&BIO_free)> pem(BIO_new(BIO_s_mem()), BIO_free);
  X509* made = owned.get();
  const bool done =
      key && owned && pem &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(made), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>("tbhub gateway"), -1, -1, 0) == 1 &&
      X509_set_issuer_name(made, X509_get_subject_name(made)) == 1 &&
      ASN1_TIME_adj(X509_getm_notBefore(made), 0, 0, 0) != nullptr &&
      ASN1_TIME_adj(X509_getm_notAfter(made), 0, kSelfSignedDays, 0) != nullptr &&
      X509_set_pubkey(made, key.get()) == 1 && X509_sign(made, key.get(), hash) > 0 &&
      PEM_write_bio_X509(pem.get(), made) == 1 &&
      PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) == 1;
  if (!done) throw Error(Code::Internal, "OpenSSL could not make a certificate");
  char* bytes = nullptr;
  const auto size = static_cast<std::size_t>(BIO_get_mem_data(pem.get(), &bytes));
  replace_file(file, {bytes, size}, Durability::Synced);
}

}  // namespace

Certificate::Certificate(Path chain_file, Path key_file)
    : chain_file_(std::move(chain_file)), key_file_(std::move(key_file)) {
  load();
  watcher_ = std::jthread([this](const std::stop_token& stop) { watch(stop); });
}

std::shared_ptr<asio::ssl::context> Certificate::context() const {
  const std::lock_guard lock(mutex_);
  return context_;
}

std::string Certificate::fingerprint() const {
  return fingerprint_of(SSL_CTX_get0_certificate(context()->native_handle()));
}

bool Certificate::load() {
  const std::string chain = read_file(chain_file_);
  const std::string key = read_file(key_file_);
  const std::string files_digest = digest(chain + key);
  if (files_digest == loaded_digest_) return false;
  auto fresh = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(fresh->native_handle(), TLS1_2_VERSION);
  // Without this, OpenSSL would ask the terminal for a key's password.
  fresh->set_password_callback([](std::size_t /*length*/, auto /*purpose*/) { return std::string(); });
  ErrorCode error;
  fresh->use_certificate_chain(asio::buffer(chain), error);
  if (!error) fresh->use_private_key(asio::buffer(key), asio::ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(fresh->native_handle()) != 1) {
    throw Error(Code::InvalidArgument, "{} and {} are not a PEM certificate and its key without a password",
                chain_file_.string(), key_file_.string());
  }
  loaded_digest_ = files_digest;
  const std::lock_guard lock(mutex_);
  context_ = std::move(fresh);
  return true;
}

void Certificate::watch(const std::stop_token& stop) {
  std::string last_problem;
  while (pause(stop, kCheckInterval)) {
    try {
      if (load()) log::info("the certificate in {} is now in use", chain_file_.string());
      last_problem.clear();
    } catch (const std::exception& error) {
      if (std::exchange(last_problem, error.what()) != error.what())
        log::warning("{}; the last good certificate stays in use", error.what());
    }
  }
}

void ensure_self_signed(const Path& file) {
  if (!exists(file))
    write_self_signed(file, Key(EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"), EVP_PKEY_free),
                      EVP_sha256());
}

void derive_self_signed(const Path& file, std::string_view secret) {
  // Ed25519 signs without chance.
  const std::string seed = sha256("certificate " + std::string(secret));
  write_self_signed(
      file,
      Key(EVP_PKEY_new_raw_private_key(EVP_PKEY_ED25519, nullptr,
                                       reinterpret_cast<const unsigned char*>(seed.data()), seed.size()),
          EVP_PKEY_free),
      nullptr);
}

}  // namespace tbhub::http
