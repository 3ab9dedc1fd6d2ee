#include "common/http/form.hpp"

#include "common/http/url.hpp"

namespace tbhub::http {

Strings form_values(const Request& request, std::string_view name) {
  constexpr std::string_view kMultipart = "multipart/form-data; boundary=";
  const std::string_view type = request.headers.get("Content-Type");
  if (type.starts_with("application/x-www-form-urlencoded")) return Query(request.body).all(name);
  if (!type.starts_with(kMultipart)) return {};

  const std::string delimiter = fmt::format("\r\n--{}", type.substr(kMultipart.size()));
  const std::string naming = fmt::format("; name=\"{}\"\r\n", name);
  const std::string_view body = request.body;
  Strings values;
  // The first delimiter needs no line break before it.
  for (std::size_t begin = body.find(delimiter.substr(2)); begin != std::string_view::npos;) {
    const std::size_t end = body.find(delimiter, begin + 1);
    const std::string_view part = body.substr(begin, end - begin);
    const std::size_t blank_line = part.find("\r\n\r\n");
    if (end != std::string_view::npos && blank_line != std::string_view::npos &&
        part.find(naming) < blank_line)
      values.emplace_back(part.substr(blank_line + 4));
    begin = end;
  }
  return values;
}

}  // namespace tbhub::http
