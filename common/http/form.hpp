#pragma once

#include "common/http/message.hpp"

namespace tbhub::http {

/// Returns the values of one field of a posted form, which may be multipart or URL-encoded. Throws `Error` on
/// a broken escape.
Strings form_values(const Request& request, std::string_view name);

}  // namespace tbhub::http
