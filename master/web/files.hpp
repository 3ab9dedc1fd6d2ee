#pragma once

#include "common/http/message.hpp"

/// The style sheets, scripts and icon that are built into the program.
namespace tbhub::master::web {

/// Returns `EDITION/NAME`. The edition changes with any of the files, so browsers can keep them for good, and
/// modules that import each other by name always fit together.
std::string static_name(std::string_view name);
/// Takes a path from `static_name`. Throws if there is no such file.
http::Response static_file(std::string_view path, bool compressed);
/// Returns the names of the web UI's modules.
Strings module_names();

/// The file of the Python package.
std::string_view wheel_name();
http::Response wheel_file(std::string_view name);

}  // namespace tbhub::master::web
