#include "common/protocol/store.hpp"

#include <boost/url/grammar.hpp>

#include "common/base/paths.hpp"

namespace tbhub::protocol {

bool Store::covers(std::string_view uri) const {
  if (prefix.empty()) return false;
  return prefix.ends_with('/') ? uri.starts_with(prefix) : is_within(uri, prefix);
}

std::optional<ObjectUri> split_uri(std::string_view uri) {
  namespace grammar = boost::urls::grammar;
  // `parse_uri` does not fit, because a key is not percent-encoded: `%`, `?`, `#` and spaces stand for
  // themselves.
  static constexpr auto kUpToKey = grammar::tuple_rule(
      grammar::token_rule(~grammar::lut_chars(":/")), grammar::squelch(grammar::literal_rule("://")),
      grammar::optional_rule(grammar::token_rule(~grammar::lut_chars('/'))),
      grammar::squelch(grammar::optional_rule(grammar::delim_rule('/'))));
  const char* key = uri.begin();
  const auto parts = grammar::parse(key, uri.end(), kUpToKey);
  if (!parts) return std::nullopt;
  const auto& [scheme, bucket] = *parts;
  return ObjectUri{scheme, bucket.value_or(""), std::string(key, uri.end())};
}

}  // namespace tbhub::protocol
