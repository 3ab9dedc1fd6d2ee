#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/text.hpp"

namespace tbhub::http {

/// Where a server listens: a host and port, or a unix socket.
struct Address {
  std::string host;
  int port = 0;
  std::string socket_path;

  /// As in a `Host` header.
  [[nodiscard]] std::string authority() const;
  [[nodiscard]] std::string url() const { return "http://" + authority(); }
  auto operator<=>(const Address&) const = default;
};

/// Reads `http://host:port`, `host:port` or `host`. Throws `Error`.
Address parse_address(std::string_view url, int default_port);

std::string percent_encode(std::string_view text);
/// Throws `Error` on a broken escape or a NUL.
std::string percent_decode(std::string_view text);

/// The fields of a query string or a form. Names match in any case and with or without `_`.
class Query {
 public:
  explicit Query(std::string_view text);
  [[nodiscard]] std::string get(std::string_view name) const;
  [[nodiscard]] Strings all(std::string_view name) const;
  /// These two throw `Error` on a value of another kind.
  [[nodiscard]] std::int64_t count(std::string_view name) const;
  [[nodiscard]] bool flag(std::string_view name) const;

 private:
  std::vector<std::pair<std::string, std::string>> fields_;
};

}  // namespace tbhub::http
