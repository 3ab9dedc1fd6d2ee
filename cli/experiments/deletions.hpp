#pragma once

#include "cli/client/client.hpp"

namespace tbhub::cli {

/// Deletes the experiment or trial at the API's `path`, and prints what went with it and what stays on disk.
void delete_and_report(const Client& client, const ClientOptions& options, const std::string& path,
                       std::string_view label);

}  // namespace tbhub::cli
