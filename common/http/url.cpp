#include "common/http/url.hpp"

#include <boost/url/encode.hpp>
#include <boost/url/grammar.hpp>
#include <boost/url/pct_string_view.hpp>
#include <boost/url/rfc/unreserved_chars.hpp>

#include "common/base/error.hpp"

namespace tbhub::http {
namespace {

namespace urls = boost::urls;
namespace grammar = urls::grammar;

/// The rule for `[scheme://]host[:port]`. In Boost 1.81, `parse_uri` refuses a host name that begins like an
/// IP address, such as `10.0.0.1.nip.io`, and reads port 99999 as 34463.
constexpr auto kAddressRule = grammar::tuple_rule(
    grammar::optional_rule(grammar::tuple_rule(grammar::token_rule(grammar::alpha_chars),
                                               grammar::squelch(grammar::literal_rule("://")))),
    grammar::variant_rule(grammar::tuple_rule(grammar::squelch(grammar::delim_rule('[')),
                                              grammar::token_rule(urls::unreserved_chars + ":%"),
                                              grammar::squelch(grammar::delim_rule(']'))),
                          grammar::token_rule(~grammar::lut_chars(":/?#[]@ "))),
    grammar::optional_rule(grammar::tuple_rule(grammar::squelch(grammar::delim_rule(':')),
                                               grammar::token_rule(grammar::digit_chars))));

/// Returns nothing unless the text is an address, with or without a path. A scheme overrides `default_port`.
std::optional<Url> try_parse_url(std::string_view text, int default_port) {
  const char* rest = text.begin();
  const auto parts = grammar::parse(rest, text.end(), kAddressRule);
  if (!parts || (rest != text.end() && *rest != '/')) return std::nullopt;
  const auto& [scheme, host, digits] = *parts;
  const bool tls = scheme && equal_ignoring_case(*scheme, "https");
  if (scheme && !tls && !equal_ignoring_case(*scheme, "http")) return std::nullopt;
  if (scheme) default_port = tls ? 443 : 80;
  const std::int64_t port = digits ? parse_integer(*digits).value_or(0) : default_port;
  if (port < 1 || port > 65535) return std::nullopt;
  return Url{{.host = visit([](std::string_view name) { return std::string(name); }, host),
              .port = static_cast<int>(port),
              .tls = tls},
             std::string(rest, text.end())};
}

[[noreturn]] void throw_bad_address(std::string_view text) {
  throw Error(Code::InvalidArgument, "{} is not an address such as http://host:8080", quote(text));
}

std::string decode_escapes(std::string_view text, bool plus_is_space) {
  // Most names and values have nothing to decode.
  if (text.find('%') == std::string_view::npos && text.find('+') == std::string_view::npos)
    return std::string(text);
  const auto encoded = urls::make_pct_string_view(text);
  if (!encoded || text.find("%00") != std::string_view::npos)
    throw Error(Code::InvalidArgument, "the request has a broken % escape; write a % sign as %25");
  return encoded->decode(urls::encoding_opts(plus_is_space));
}

}  // namespace

std::string Address::authority() const {
  if (!socket_path.empty()) return "localhost";
  const std::string name = contains(host, ':') ? "[" + host + "]" : host;
  return port == (tls ? 443 : 80) ? name : fmt::format("{}:{}", name, port);
}

Address parse_address(std::string_view url, int default_port) {
  std::optional<Url> parsed = try_parse_url(trim(url), default_port);
  if (!parsed || parsed->target.find_first_of("?# ") != std::string::npos) throw_bad_address(url);
  parsed->address.path_prefix = parsed->target.substr(0, parsed->target.find_last_not_of('/') + 1);
  return parsed->address;
}

std::vector<Address> parse_addresses(std::string_view list, int default_port) {
  std::vector<Address> addresses;
  for (const std::string_view url : split(list, ','))
    addresses.push_back(parse_address(trim(url), default_port));
  if (addresses.empty()) throw_bad_address(list);
  return addresses;
}

Url parse_url(std::string_view url) {
  if (!url.starts_with("http://") && !url.starts_with("https://"))
    throw Error(Code::InvalidArgument, "{} is not a URL that begins with https://", quote(url));
  std::optional<Url> parsed = try_parse_url(trim(url), 0);
  // The message leaves out the path, because its query may hold a secret.
  if (!parsed) throw_bad_address(url.substr(0, url.find('/', url.find("//") + 2)));
  return std::move(*parsed);
}

std::string_view host_of(std::string_view authority) {
  return authority.ends_with(']') ? authority : authority.substr(0, authority.rfind(':'));
}

bool is_loopback(std::string_view host) {
  return host == "localhost" || host.ends_with(".localhost") || host == "::1" || host == "[::1]" ||
         (host.starts_with("127.") && host.find_first_not_of("0123456789.") == std::string_view::npos);
}

std::string percent_encode(std::string_view text) {
  constexpr auto kUnescaped = urls::unreserved_chars + '/';
  return urls::encode(text, kUnescaped);
}

std::string percent_decode(std::string_view text) { return decode_escapes(text, false); }

// Boost's `parse_query` would refuse characters that browsers send unescaped, such as `[`, `|` and `{`.
Query::Query(std::string_view text) {
  for (const std::string_view field : split(text, '&')) {
    const std::size_t equals = std::min(field.find('='), field.size());
    std::string name = decode_escapes(field.substr(0, equals), true);
    std::erase(name, '_');
    fields_.emplace_back(std::move(name),
                         decode_escapes(field.substr(std::min(equals + 1, field.size())), true));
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
