#pragma once

#include <optional>

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

// Private to the store. Rows cross to and from PostgreSQL as JSON objects keyed by column.

namespace tbhub::master {

/// JSON text that PostgreSQL accepts, which has no way to store a NUL.
std::string parameter(Json value);
std::string array_parameter(const std::vector<int>& numbers);
/// For names and digests, which need no escapes.
std::string array_parameter(const Strings& names);

/// Returns a statement that inserts these columns of the row in `$1`, and gives the new ID.
std::string insert_statement(std::string_view table, const Strings& columns);
/// Returns a statement that sets these columns from the row in `$1`. The caller appends its `WHERE`.
std::string update_statement(std::string_view table, const Strings& columns);

}  // namespace tbhub::master
