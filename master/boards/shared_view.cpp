#include "master/boards/shared_view.hpp"

#include <fmt/core.h>

namespace tbhub::master {
namespace {

/// The way to a board's own host escapes the view a second time, and nginx refuses an address of over 8 KB.
constexpr std::size_t kMaxViewBytes = 4000;

/// Escapes only what a browser would, because the text is mostly escaped already.
std::string fit_for_address(std::string_view text) {
  std::string safe;
  for (const char c : text) {
    const bool is_plain = c > ' ' && c < 0x7f && !contains(std::string_view("\"#'<>\\`"), c);
    safe += is_plain ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
  }
  return safe;
}

}  // namespace

std::string view_in_query(std::string_view query) {
  Strings fields;
  for (const std::string_view field : split(query, '&')) {
    if (!field.starts_with("board=") && !field.starts_with("key=")) fields.push_back(fit_for_address(field));
  }
  return join(fields, "&");
}

SharedView read_view(const Setting& address) {
  const std::string whole = address.text();
  std::string_view rest = trim(whole);
  const std::string_view path = rest.substr(0, rest.find_first_of("?#"));
  if (!path.empty() && !contains(path, '/') && path != "runs")
    address.fail("give the page's address as the browser shows it, or the part from its ? on");
  rest.remove_prefix(path.size());
  const std::size_t hash = std::min(rest.find('#'), rest.size());
  const SharedView view{.is_of_runs = path == "runs" || path.ends_with("/runs"),
                        .query = hash == 0 ? "" : view_in_query(rest.substr(1, hash - 1)),
                        .fragment = hash == rest.size() ? "" : "#" + fit_for_address(rest.substr(hash + 1))};
  if (view.query.size() + view.fragment.size() > kMaxViewBytes)
    address.fail(
        fmt::format("a view may take {} bytes; pin fewer cards, or choose runs by a filter", kMaxViewBytes));
  return view;
}

}  // namespace tbhub::master
