#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "common/base/text.hpp"

namespace tbhub::http {

/// How a client knows a TLS server. With nothing set, the system's authorities must vouch for its host name.
struct Trust {
  /// Certificates to trust in place of the system's. A cluster's own authority signs for nobody but its
  /// masters, so under it any name will do.
  std::string ca_file;
  /// Certificates like those of `ca_file`, as PEM text.
  std::string authority;
  /// The name to expect, if not the host's.
  std::string server_name;
  /// The one certificate to accept, whoever signed it.
  std::string fingerprint;
  bool skip_verify = false;
  /// PEM files, for a server that asks who the client is.
  std::string client_cert_file;
  std::string client_key_file;
  std::strong_ordering operator<=>(const Trust&) const = default;
};

class Tunnel;

/// Where a server listens: a host and port, or a unix socket.
struct Address {
  std::string host;
  int port = 0;
  std::string socket_path;
  bool tls = false;
  Trust trust;
  /// The path under which a reverse proxy serves the server, such as `/tb`. It goes before each target.
  std::string path_prefix;
  /// Lets a request over TLS use the proxy that `HTTPS_PROXY` names, unless `NO_PROXY` lists the host. Calls
  /// within the cluster never do.
  bool may_use_proxy = false;
  /// A proxy to use whatever the variables say.
  std::string proxy_url;
  /// If set, connections lead through this tunnel.
  std::shared_ptr<Tunnel> tunnel;

  /// Returns the value for a `Host` header.
  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string url() const { return (tls ? "https://" : "http://") + authority() + path_prefix; }
  std::strong_ordering operator<=>(const Address&) const = default;
};

/// Reads `http://host:port`, the same with `https`, `host:port` or `host`, each with or without a path.
/// Throws `Error`.
Address parse_address(std::string_view url, int default_port);
/// Reads several addresses with commas between them.
std::vector<Address> parse_addresses(std::string_view list, int default_port);

struct Url {
  Address address;
  /// The path and the query as they were written. The target is empty if the URL has neither.
  std::string target;
};
/// Reads an `http` or `https` URL. Throws `Error`.
Url parse_url(std::string_view url);
/// Returns a `Host` header's value without its port.
std::string_view host_of(std::string_view authority);
/// Whether the host is this machine, by its name alone.
bool is_loopback(std::string_view host);

std::string percent_encode(std::string_view text);
/// Throws `Error` on a broken escape or a NUL.
std::string percent_decode(std::string_view text);

/// The fields of a query string or a form. Names match in any case and with or without `_`.
class Query {
 public:
  explicit Query(std::string_view text);
  [[nodiscard]] std::string get(std::string_view name) const;
  [[nodiscard]] Strings all(std::string_view name) const;
  /// `count` and `flag` throw `Error` on a value of another kind.
  [[nodiscard]] std::int64_t count(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

}  // namespace tbhub::http
