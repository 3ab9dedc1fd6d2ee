#pragma once

#include "common/base/json.hpp"
#include "common/base/text.hpp"

/// Results go to standard output, and everything else to standard error. Control characters in either
/// are escaped, so nobody's text can drive the terminal.
namespace tbhub::cli {

void print(std::string_view text);
void print_json(const Json& value);
/// The first row is the heading.
void print_table(const std::vector<Strings>& rows);
void say(std::string_view text);

/// For tables: `5m ago`, and `running` for `STATE_RUNNING`.
std::string age_of(const Json& time);
std::string plain_state(const Json& object);
/// With the workspace, unless the thing is private.
std::string owner_of(const Json& object);
std::string text_of(const Json& value);
/// `key=value` for each entry, or for this field of each.
std::string pairs_of(const Json& object, const char* field = nullptr);
/// To the minute.
std::string short_time(const Json& time);

/// Reads a line from standard input, without echo if it is a secret.
std::string ask(std::string_view prompt, bool secret);

/// Empty where there is no display, unless `BROWSER` names one.
std::string find_browser();

}  // namespace tbhub::cli
