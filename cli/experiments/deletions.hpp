#pragma once

#include "cli/client/client.hpp"

namespace tbhub::cli {

/// Names the boards that show only these. `field` is a board's `experimentIds` or `trialIds`.
void say_boards_that_go(const Client& client, const char* field, const std::vector<int>& ids);
/// Deletes the experiment or trial at the API's `path`, and prints what went with it and what stays on disk.
void delete_and_report(const Client& client, const ClientOptions& options, const std::string& path,
                       std::string_view label);

}  // namespace tbhub::cli
