#include "common/http/socket.hpp"

#include <poll.h>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/local/stream_protocol.hpp>

#include <map>
#include <mutex>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/files.hpp"

namespace tbhub::http {
namespace {

using Tcp = asio::ip::tcp;

/// OpenSSL's reasons for not trusting a certificate.
class Distrust final : public boost::system::error_category {
 public:
  [[nodiscard]] const char* name() const noexcept override { return "certificate"; }
  [[nodiscard]] std::string message(int reason) const override {
    if (reason == X509_V_ERR_APPLICATION_VERIFICATION)
      return "it has another certificate than the one it announced";
    return fmt::format("its certificate is not trusted ({})", X509_verify_cert_error_string(reason));
  }
};

ErrorCode distrusted(int reason) {
  static const Distrust category;
  return {reason, category};
}

bool checks_authority(const Trust& trust) { return trust.fingerprint.empty() && !trust.skip_verify; }

/// Loading authorities is slow, so it is done again only when their file has changed. With a fingerprint,
/// no file is touched.
std::shared_ptr<asio::ssl::context> client_context(const Trust& trust) {
  static std::mutex mutex;
  static std::map<std::string, std::pair<std::string, std::shared_ptr<asio::ssl::context>>> contexts;
  const bool checks = checks_authority(trust);
  const std::string authorities = checks && !trust.ca_file.empty() ? read_file(trust.ca_file) : "";
  const std::string key = checks ? "checked " + trust.ca_file : "";
  if (const std::lock_guard lock(mutex); contexts[key].second && contexts[key].first == authorities)
    return contexts[key].second;
  auto context = std::make_shared<asio::ssl::context>(asio::ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  ErrorCode error;
  if (checks) {
    context->set_verify_mode(asio::ssl::verify_peer);
    // So that the file may hold the server's own certificate.
    X509_VERIFY_PARAM_set_flags(SSL_CTX_get0_param(context->native_handle()), X509_V_FLAG_PARTIAL_CHAIN);
    trust.ca_file.empty() ? context->set_default_verify_paths(error)
                          : context->add_certificate_authority(asio::buffer(authorities), error);
  }
  if (error) throw Error(Code::InvalidArgument, "{} holds no PEM certificate", quote(trust.ca_file));
  const std::lock_guard lock(mutex);
  contexts[key] = {authorities, context};
  return context;
}

Task<ErrorCode> connect_to(RawSocket& socket, Tcp::endpoint endpoint) {
  ErrorCode ignored;
  socket.close(ignored);
  auto [error] = co_await socket.async_connect(endpoint, kAwait);
  if (!error) socket.set_option(Tcp::no_delay(true), error);
  co_return error;
}

}  // namespace

Task<ErrorCode> Socket::connect(const Address& address) {
  tls_.reset();
  ErrorCode error = co_await dial(address);
  if (!error && address.tls) error = co_await connect_tls(address);
  co_return error;
}

Task<ErrorCode> Socket::dial(const Address& address) {
  if (!address.socket_path.empty()) {
    const asio::local::stream_protocol::endpoint endpoint(address.socket_path);
    const auto [error] = co_await plain_.async_connect(endpoint, kAwait);
    co_return error;
  }
  ErrorCode error;
  const asio::ip::address literal = asio::ip::make_address(address.host, error);
  if (!error)
    co_return co_await connect_to(plain_, Tcp::endpoint(literal, static_cast<std::uint16_t>(address.port)));

  asio::ip::basic_resolver<Tcp, Executor> resolver(get_executor());
  const std::string port = std::to_string(address.port);
  const auto [lookup_error, found] = co_await resolver.async_resolve(address.host, port, kAwait);
  error = lookup_error;
  for (const auto& entry : found) {
    error = co_await connect_to(plain_, entry.endpoint());
    if (!error || error == asio::error::operation_aborted) break;
  }
  co_return error;
}

Task<ErrorCode> Socket::connect_tls(const Address& address) {
  const Trust& trust = address.trust;
  tls_ = std::make_unique<asio::ssl::stream<RawSocket>>(std::move(plain_), *client_context(trust));
  SSL* session = tls_->native_handle();
  if (!trust.client_cert_file.empty() &&
      (SSL_use_certificate_chain_file(session, trust.client_cert_file.c_str()) != 1 ||
       SSL_use_PrivateKey_file(session, trust.client_key_file.c_str(), SSL_FILETYPE_PEM) != 1)) {
    throw Error(Code::InvalidArgument, "{} and {} are not a PEM certificate and its key",
                trust.client_cert_file, trust.client_key_file);
  }
  const std::string name = trust.server_name.empty() ? address.host : trust.server_name;
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), name.c_str()) != 1) {
    SSL_set_tlsext_host_name(session, name.c_str());
    if (SSL_set1_host(session, name.c_str()) != 1) co_return distrusted(X509_V_ERR_HOSTNAME_MISMATCH);
  }
  const auto [error] = co_await tls_->async_handshake(asio::ssl::stream_base::client, kAwait);
  const auto verdict = static_cast<int>(SSL_get_verify_result(session));
  if (error) co_return checks_authority(trust) && verdict != X509_V_OK ? distrusted(verdict) : error;
  if (!trust.fingerprint.empty() && fingerprint_of(SSL_get0_peer_certificate(session)) != trust.fingerprint)
    co_return distrusted(X509_V_ERR_APPLICATION_VERIFICATION);
  co_return ErrorCode();
}

Task<ErrorCode> Socket::accept_tls(asio::ssl::context& context) {
  tls_ = std::make_unique<asio::ssl::stream<RawSocket>>(std::move(plain_), context);
  const auto [error] = co_await tls_->async_handshake(asio::ssl::stream_base::server, kAwait);
  co_return error;
}

Task<> Socket::finish() {
  if (tls_) {
    // As if the peer had answered already, so that this only writes.
    SSL_set_shutdown(tls_->native_handle(), SSL_RECEIVED_SHUTDOWN);
    co_await tls_->async_shutdown(kAwait);
  }
  ErrorCode ignored;
  next_layer().shutdown(RawSocket::shutdown_send, ignored);
}

void Socket::cancel() {
  ErrorCode ignored;
  next_layer().cancel(ignored);
}

void close(Socket& socket) {
  ErrorCode ignored;
  socket.next_layer().close(ignored);
}

bool has_hung_up(Socket& socket) {
  pollfd watched{.fd = socket.next_layer().native_handle(), .events = POLLRDHUP};
  if (watched.fd < 0) return true;
  // Under TLS, a goodbye may stand before the end.
  if (socket.has_tls()) return poll(&watched, 1, 0) != 0;
  char byte = 0;
  const ssize_t count = recv(watched.fd, &byte, 1, MSG_PEEK | MSG_DONTWAIT);
  return count == 0 || (count < 0 && errno != EAGAIN);
}

std::string fingerprint_of(const X509* certificate) {
  std::array<unsigned char, EVP_MAX_MD_SIZE> hash{};
  unsigned size = 0;
  if (certificate == nullptr || X509_digest(certificate, EVP_sha256(), hash.data(), &size) != 1) return "";
  return hex({reinterpret_cast<const char*>(hash.data()), size});
}

}  // namespace tbhub::http
