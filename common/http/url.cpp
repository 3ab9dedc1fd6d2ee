#include "common/http/url.hpp"

#include <charconv>

#include "common/base/error.hpp"

namespace tbhub::http {

std::string Address::authority() const {
  if (!socket_path.empty()) return "localhost";
  const std::string name = contains(host, ':') ? "[" + host + "]" : host;
  return port == (tls ? 443 : 80) ? name : fmt::format("{}:{}", name, port);
}

Address parse_address(std::string_view url, int default_port) {
  std::string_view rest = trim(url);
  const bool tls = lower(rest).starts_with("https://");
  if (tls || lower(rest).starts_with("http://")) {
    rest.remove_prefix(rest.find('/') + 2);
    default_port = tls ? 443 : 80;
  }
  if (rest.ends_with('/')) rest.remove_suffix(1);
  std::string_view host = host_of(rest);
  const std::optional<std::int64_t> port =
      host == rest ? default_port : parse_integer(rest.substr(host.size() + 1));
  if (host.starts_with('[') && host.ends_with(']')) host = host.substr(1, host.size() - 2);
  if (host.empty() || host.find_first_of("/ @?#") != std::string_view::npos || !port || *port < 1 ||
      *port > 65535) {
    throw Error(Code::InvalidArgument, "{} is not an address such as http://host:8080", quote(url));
  }
  return {.host = std::string(host), .port = static_cast<int>(*port), .tls = tls};
}

std::vector<Address> parse_addresses(std::string_view urls, int default_port) {
  std::vector<Address> addresses;
  for (const std::string_view url : split(urls, ','))
    addresses.push_back(parse_address(trim(url), default_port));
  if (addresses.empty()) addresses.push_back(parse_address(urls, default_port));  // which says what is wrong
  return addresses;
}

Url parse_url(std::string_view url) {
  if (!url.starts_with("http://") && !url.starts_with("https://"))
    throw Error(Code::InvalidArgument, "{} is not a URL that begins with https://", quote(url));
  const std::size_t path = std::min(url.find('/', url.find('/') + 2), url.size());
  return {parse_address(url.substr(0, path), 0), path == url.size() ? "/" : std::string(url.substr(path))};
}

std::string_view host_of(std::string_view authority) {
  return authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':'));
}

bool is_loopback(std::string_view host) {
  return host == "localhost" || host.ends_with(".localhost") || host == "::1" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos);
}

std::string percent_encode(std::string_view text) {
  std::string encoded;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    if ((byte < 0x80 && std::isalnum(byte) != 0) || contains(std::string_view("-._~/"), c)) {
      encoded += c;
    } else {
      encoded += fmt::format("%{:02X}", byte);
    }
  }
  return encoded;
}

std::string percent_decode(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] != '%') {
      decoded += text[i];
      continue;
    }
    const std::string_view digits = text.substr(i + 1, 2);
    unsigned char byte = 0;
    if (digits.size() < 2 || std::from_chars(digits.begin(), digits.end(), byte, 16).ptr != digits.end() ||
        byte == 0) {
      throw Error(Code::InvalidArgument, "the request has a broken % escape; write a % sign as %25");
    }
    decoded += static_cast<char>(byte);
    i += 2;
  }
  return decoded;
}

Query::Query(std::string_view text) {
  std::string spaced(text);
  std::ranges::replace(spaced, '+', ' ');
  for (const std::string_view field : split(spaced, '&')) {
    const std::size_t equals = std::min(field.find('='), field.size());
    std::string name = percent_decode(field.substr(0, equals));
    std::erase(name, '_');
    fields_.emplace_back(std::move(name), percent_decode(field.substr(std::min(equals + 1, field.size()))));
  }
}

Strings Query::all(std::string_view name) const {
  Strings values;
  for (const auto& [key, value] : fields_) {
    if (equal_ignoring_case(key, name)) values.push_back(value);
  }
  return values;
}

std::string Query::get(std::string_view name) const {
  const Strings values = all(name);
  return values.empty() ? "" : values.back();
}

std::int64_t Query::count(std::string_view name) const {
  const std::string text = get(name);
  const std::optional<std::int64_t> value = text.empty() ? 0 : parse_integer(text);
  if (!value || *value < 0) {
    throw Error(Code::InvalidArgument, "{}: expected a whole number from 0 up, not {}", name, quote(text));
  }
  return *value;
}

bool Query::flag(std::string_view name) const {
  const std::string text = lower(get(name));
  if (text == "true" || text == "1") return true;
  if (text.empty() || text == "false" || text == "0") return false;
  throw Error(Code::InvalidArgument, "{}: expected true or false, not {}", name, quote(text));
}

}  // namespace tbhub::http
