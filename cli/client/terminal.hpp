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
/// Prints only the ID of what a command has made, for a script to keep. The hint goes to standard error.
void print_new_id(const Json& reply, const char* kind, std::string_view hint);
void say(std::string_view text);

/// Returns a text such as `5m ago`.
std::string age_of(const Json& time);
/// Returns the object's state as a plain word: `running` for `STATE_RUNNING`.
std::string plain_state(const Json& object);
/// Returns the owner's name, with the workspace unless the object is private.
std::string owner_of(const Json& object);
std::string text_of(const Json& value);
/// Rounds a number to six digits, and returns an empty text for null.
std::string short_text(const Json& value);
/// Returns `key=value` for each entry.
std::string pairs_of(const Json& object);
/// Returns a text such as `loss is NaN at step 7`, or an empty one for null.
std::string non_finite_text(const Json& point);
/// Returns the time to the minute.
std::string short_time(const Json& time);

/// Reads a line from standard input, without echo if it is a secret.
std::string ask(std::string_view prompt, bool secret);
/// Whether standard input is a terminal.
bool is_interactive();
/// Asks the question, and throws unless the answer is yes.
void confirm_deletion(std::string_view question);

/// Returns the program that `BROWSER` names, else `xdg-open` if there is a display, else an empty text.
std::string find_browser();

}  // namespace tbhub::cli
