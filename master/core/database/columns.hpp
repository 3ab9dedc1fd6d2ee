#pragma once

#include <optional>

#include "common/base/json.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

// Rows cross to and from PostgreSQL as JSON objects keyed by column.

namespace tbhub::master {

/// Returns JSON text for a statement. Each NUL becomes a space, because `jsonb` cannot hold one.
std::string parameter(Json value);
std::string array_parameter(const std::vector<int>& numbers);
/// Takes only names and digests, which need no escapes.
std::string array_parameter(const Strings& names);

/// Returns a statement that inserts these columns of the row in `$1`, and gives the new ID.
std::string insert_statement(std::string_view table, const Strings& columns);
/// Returns a statement that sets these columns from the row in `$1`. The caller appends its `WHERE`.
std::string update_statement(std::string_view table, const Strings& columns);

}  // namespace tbhub::master
