#include "common/http/client.hpp"

#include <curl/curl.h>
#include <openssl/ssl.h>

#include "common/base/process.hpp"
#include "common/http/tunnel.hpp"
#include "common/http/verification.hpp"
#include "common/http/wire.hpp"

namespace tbhub::http {
namespace {

constexpr int kLongestPollMs = 60000;
constexpr long kReadBytes = 64L * 1024;

/// One request, on a connection of its own.
class Transfer {
 public:
  Transfer(const Address& address, const FetchOptions& options)
      : address_(address), options_(options), verification_(address) {}
  Transfer(const Transfer&) = delete;
  ~Transfer() { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  Response run(const Request& request) {
    set_destination();
    set_request(request);
    if (address_.tls) set_tls();
    set(CURLOPT_TIMEOUT_MS,
        static_cast<long>(std::chrono::ceil<std::chrono::milliseconds>(options_.timeout).count()));
    set(CURLOPT_LOW_SPEED_LIMIT, options_.silence_timeout == 0s ? 0L : 1L);
    set(CURLOPT_LOW_SPEED_TIME, static_cast<long>(options_.silence_timeout / 1s));
    set(CURLOPT_NOSIGNAL, 1L);
    // Without this option, a cancelled transfer would wait for its DNS lookup to end.
    set(CURLOPT_QUICK_EXIT, 1L);
    set(CURLOPT_BUFFERSIZE, kReadBytes);
    set(CURLOPT_ERRORBUFFER, problem_.data());
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_HEADERFUNCTION, &pass_to<&Transfer::take_header>);
    set(CURLOPT_WRITEDATA, this);
    set(CURLOPT_WRITEFUNCTION, &pass_to<&Transfer::take_body>);

    const CURLcode result = perform();
    if (failure_) std::rethrow_exception(failure_);
    if (result != CURLE_OK) fail(result);
    return std::move(response_);
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    if (const CURLcode result = curl_easy_setopt(easy_.get(), option, value); result != CURLE_OK)
      throw Error(Code::Internal, "libcurl refuses option {}: {}", static_cast<int>(option),
                  curl_easy_strerror(result));
  }

  [[nodiscard]] bool follows_variables() const {
    return address_.may_use_proxy && address_.tls && !is_loopback(address_.host);
  }

  void set_destination() {
    const std::string name = Address{.host = verification_.name(), .port = address_.port}.authority();
    const std::string& path = address_.tunnel ? address_.tunnel->socket_path() : address_.socket_path;
    set(CURLOPT_URL,
        fmt::format("{}://{}", address_.tls ? "https" : "http", path.empty() ? name : "localhost").c_str());
    // With no proxy set, libcurl reads the usual variables.
    if (!follows_variables() || !address_.proxy_url.empty()) set(CURLOPT_PROXY, address_.proxy_url.c_str());
    if (!address_.proxy_url.empty()) set(CURLOPT_NOPROXY, "");
    set(CURLOPT_HTTPPROXYTUNNEL, 1L);
    // A long wait for an answer must end if the server's machine has gone.
    set(CURLOPT_TCP_KEEPALIVE, 1L);
    set(CURLOPT_TCP_KEEPIDLE, 10L);
    set(CURLOPT_TCP_KEEPINTVL, 3L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
    if (path.empty()) {
      const std::string host = contains(address_.host, ':') ? "[" + address_.host + "]" : address_.host;
      route_.reset(curl_slist_append(nullptr, fmt::format("::{}:{}", host, address_.port).c_str()));
      set(CURLOPT_CONNECT_TO, route_.get());
    } else {
      set(CURLOPT_UNIX_SOCKET_PATH, path.c_str());
    }
  }

  void set_request(const Request& request) {
    set(CURLOPT_REQUEST_TARGET,
        (address_.path_prefix + (request.target.empty() ? "/" : request.target)).c_str());
    if (request.method == "HEAD") {
      set(CURLOPT_NOBODY, 1L);
    } else if (request.method != "GET") {
      set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
    }
    add_header("Host", address_.authority());
    add_header("Connection", "close");
    for (const Header& header : request.headers) add_header(header.name, header.value);
    // Without a value, libcurl leaves out a header of its own.
    for (const char* name : {"Accept", "Content-Type", "Expect"}) {
      if (request.headers.get(name).empty()) add_header(name, "");
    }
    set(CURLOPT_HTTPHEADER, headers_.get());
  }

  void add_header(std::string_view name, std::string_view value) {
    std::string line;
    append_header(line, name, value);
    headers_.reset(curl_slist_append(headers_.release(), std::string(trim(line)).c_str()));
  }

  /// libcurl gets no authority, so it can trust only what `Verification` lets pass.
  void set_tls() {
    set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
    set(CURLOPT_CAINFO, nullptr);
    set(CURLOPT_CAPATH, nullptr);
    set(CURLOPT_SSL_VERIFYHOST, 0L);
    set(CURLOPT_SSL_CTX_DATA, this);
    set(
        CURLOPT_SSL_CTX_FUNCTION, +[](CURL* /*easy*/, void* context, void* transfer) {
          SSL_CTX_set_cert_verify_callback(static_cast<SSL_CTX*>(context), &verify, transfer);
          return CURLE_OK;
        });
    if (address_.trust.client_cert_file.empty()) return;
    set(CURLOPT_SSLCERT, address_.trust.client_cert_file.c_str());
    set(CURLOPT_SSLKEY, address_.trust.client_key_file.c_str());
  }

  static int verify(X509_STORE_CTX* check, void* transfer) {
    Transfer& self = *static_cast<Transfer*>(transfer);
    self.verify_result_ = self.verification_.verify_chain(X509_STORE_CTX_get0_untrusted(check));
    X509_STORE_CTX_set_error(check, self.verify_result_);
    return self.verify_result_ == X509_V_OK ? 1 : 0;
  }

  /// An exception must not pass through libcurl, so it ends the transfer and is thrown afterwards.
  template <void (Transfer::*Take)(std::string_view)>
  static std::size_t pass_to(const char* bytes, std::size_t /*one*/, std::size_t count, void* transfer) {
    Transfer& self = *static_cast<Transfer*>(transfer);
    try {
      (self.*Take)({bytes, count});
      return count;
    } catch (...) {
      self.failure_ = std::current_exception();
      return CURL_WRITEFUNC_ERROR;
    }
  }

  void take_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      long status = 0;
      curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &status);
      response_ = {.status = static_cast<int>(status)};
    } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
      if (response_.headers.size() == kMaxHeaders)
        throw_unreachable(address_, fmt::format("its response has over {} headers", kMaxHeaders));
      response_.headers.add(line.substr(0, colon), trim(line.substr(colon + 1)));
    }
  }

  void take_body(std::string_view piece) {
    if (options_.on_body && (response_.status == 200 || response_.status == 206)) {
      options_.on_body(piece);
      return;
    }
    response_.body += piece;
    if (response_.body.size() > options_.max_body_bytes) {
      throw_unreachable(address_,
                        fmt::format("its response is over {}",
                                    format_size(static_cast<std::int64_t>(options_.max_body_bytes))));
    }
  }

  CURLcode perform() {
    curl_multi_add_handle(multi_.get(), easy_.get());
    const std::stop_callback on_stop(options_.stop, [this] { curl_multi_wakeup(multi_.get()); });
    for (int count = 0; !options_.stop.stop_requested();) {
      if (curl_multi_perform(multi_.get(), &count) != CURLM_OK) return CURLE_FAILED_INIT;
      if (const CURLMsg* end = curl_multi_info_read(multi_.get(), &count)) return end->data.result;
      curl_multi_poll(multi_.get(), nullptr, 0, kLongestPollMs, nullptr);
    }
    return CURLE_ABORTED_BY_CALLBACK;
  }

  [[noreturn]] void fail(CURLcode result) const {
    if (verify_result_ != X509_V_OK)
      throw_unreachable(address_, describe_verify_result(verify_result_), true);
    if (result == CURLE_SSL_CERTPROBLEM) {
      throw Error(Code::InvalidArgument, "{} and {} are not a PEM certificate and its key",
                  address_.trust.client_cert_file, address_.trust.client_key_file);
    }
    // libcurl's own words would quote the proxy's password.
    if (std::string_view(problem_.data()).starts_with("Unsupported proxy"))
      throw_unreachable(address_,
                        "the proxy's URL is not like http://host:3128; percent-encode any password in it");
    if (result == CURLE_OPERATION_TIMEDOUT) throw_unreachable(address_, "timed out");
    if (result == CURLE_ABORTED_BY_CALLBACK) throw_unreachable(address_, "the request was cancelled");
    // libcurl's own words leave out why a connection failed, and would differ at each try.
    long cause = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_OS_ERRNO, &cause);
    if (result == CURLE_COULDNT_CONNECT && cause != 0) {
      const bool has_proxy =
          follows_variables() && !(environment("HTTPS_PROXY") + environment("https_proxy")).empty();
      throw_unreachable(address_,
                        std::generic_category().message(static_cast<int>(cause)) +
                            (has_proxy ? "; HTTPS_PROXY applies, unless NO_PROXY lists the host" : ""));
    }
    throw_unreachable(address_, problem_.front() == '\0' ? curl_easy_strerror(result) : problem_.data());
  }

  const Address& address_;
  const FetchOptions& options_;
  Verification verification_;
  Response response_;
  std::exception_ptr failure_;
  int verify_result_ = X509_V_OK;
  std::array<char, CURL_ERROR_SIZE> problem_{};
  Owned<curl_slist> headers_{nullptr, curl_slist_free_all};
  Owned<curl_slist> route_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURLM, decltype(&curl_multi_cleanup)> multi_{curl_multi_init(), curl_multi_cleanup};
  Owned<CURL> easy_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

Response fetch(const Address& address, const Request& request, const FetchOptions& options) {
  [[maybe_unused]] static const CURLcode started = curl_global_init(CURL_GLOBAL_DEFAULT);
  return Transfer(address, options).run(request);
}

void throw_unreachable(const Address& address, std::string_view cause, bool is_untrusted) {
  const std::string name = address.socket_path.empty() ? address.url() : address.socket_path;
  if (is_untrusted) throw UntrustedCertificate(Code::Unavailable, "no answer from {}: {}", name, cause);
  if (const std::string failure = address.tunnel ? address.tunnel->failure() : ""; !failure.empty())
    throw Error(Code::Unavailable, "{}", failure);
  throw Error(Code::Unavailable, "no answer from {}: {}", name, cause);
}

}  // namespace tbhub::http
