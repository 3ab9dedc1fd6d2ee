#pragma once

#include "common/base/json.hpp"
#include "common/base/text.hpp"

/// Turns what was typed into parts of a request.
namespace tbhub::cli {

/// Whether the path exists on this machine.
bool exists_here(std::string_view path);
/// Makes a path absolute, and returns a URI unchanged. It starts from `$PWD` where it can, because the user
/// and the operator know the current folder by that name.
std::string absolute_uri(const std::string& uri);

/// Returns the API's object for a folder, a URI or a glob. A path that exists is not a glob, because run
/// folders have names like `fold[1]`.
Json source_object(const std::string& place);

/// Sets a value at a dotted path, whatever the spelling of the keys that are there.
void set_at(Json& document, std::string_view path, Json value);
/// Applies `key.key=value` pairs, whose values are YAML. `flag` names them in errors.
void apply_pairs(Json& document, const Strings& pairs, std::string_view flag);

}  // namespace tbhub::cli
