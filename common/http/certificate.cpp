#include "common/http/certificate.hpp"

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"
#include "common/http/openssl.hpp"
#include "common/http/socket.hpp"

namespace tbhub::http {
namespace {

constexpr Duration kCheckInterval = 1s;

}  // namespace

Certificate::Certificate(const std::string& pair) { load({pair, pair}); }

Certificate::Certificate(std::string origin, std::function<Pem()> source) : origin_(std::move(origin)) {
  load(source());
  watcher_ = start_loop("the watcher of certificates",
                        [this, read = std::move(source)](const std::stop_token& stop) { watch(read, stop); });
}

std::shared_ptr<const Certificate> Certificate::from_files(const Path& chain_file, const Path& key_file) {
  return std::make_shared<Certificate>(fmt::format("{} and {}", chain_file.string(), key_file.string()),
                                       [=] { return Pem{read_file(chain_file), read_file(key_file)}; });
}

std::shared_ptr<asio::ssl::context> Certificate::context() const {
  const Lock lock(mutex_);
  return context_;
}

std::string Certificate::fingerprint() const {
  return fingerprint_of(SSL_CTX_get0_certificate(context()->native_handle()));
}

bool Certificate::load(const Pem& pem) {
  const std::string pem_digest = digest(pem.chain + pem.key);
  if (pem_digest == loaded_digest_) return false;
  auto fresh = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(fresh->native_handle(), TLS1_2_VERSION);
  // Without a callback, OpenSSL would ask the terminal for a key's password.
  fresh->set_password_callback([](std::size_t /*length*/, auto /*purpose*/) { return std::string(); });
  ErrorCode error;
  fresh->use_certificate_chain(asio::buffer(pem.chain), error);
  if (!error) fresh->use_private_key(asio::buffer(pem.key), asio::ssl::context::pem, error);
  if (error || SSL_CTX_check_private_key(fresh->native_handle()) != 1)
    throw Error(Code::InvalidArgument, "{}: expected a PEM certificate and its key without a password",
                origin_);
  loaded_digest_ = pem_digest;
  const Lock lock(mutex_);
  context_ = std::move(fresh);
  return true;
}

void Certificate::watch(const std::function<Pem()>& source, const std::stop_token& stop) {
  std::string last_problem;
  while (pause(stop, kCheckInterval)) {
    try {
      if (load(source())) log::info("a new certificate from {} is now in use", origin_);
      last_problem.clear();
    } catch (const std::exception& error) {
      if (std::exchange(last_problem, error.what()) != error.what())
        log::warning("{}; the last good certificate stays in use", error.what());
    }
  }
}

}  // namespace tbhub::http
