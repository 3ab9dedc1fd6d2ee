#pragma once

#include <optional>

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

// Private to the store. Rows cross to and from PostgreSQL as JSON objects keyed by column.

namespace tbhub::master {

std::string text_or_empty(const Json& column);
Json time_column(const std::optional<Time>& time);
Time read_time(const Json& column);
std::optional<Time> read_optional_time(const Json& column);
/// JSON text that PostgreSQL accepts, which has no way to store a NUL.
std::string parameter(Json value);
std::string array_parameter(const std::vector<int>& numbers);
/// For names and digests, which need no escapes.
std::string array_parameter(const Strings& names);

}  // namespace tbhub::master
