#pragma once

#include "cli/client/client.hpp"
#include "cli/syntax/syntax.hpp"

/// The last step of `start`, `restart` and `open`: getting a board's URL to the user.
namespace tbhub::cli {

struct UrlOptions {
  bool no_wait = false;
  bool no_browser = false;
  /// Print a URL that logs in by itself.
  bool login_link = false;
};
/// `can_wait` adds `--no-wait`, for a command that starts the board.
const UrlOptions& add_url_options(Subcommand& command, bool can_wait);

/// Prints the URL of the board in `reply`, and opens it in a browser if there is one.
void show_url(const Client& client, const ClientOptions& options, const Json& reply, const UrlOptions& how);
/// Takes the reply to a launch or a restart, prints progress until the board runs, and then calls `show_url`.
/// Throws after that if all of the board's sources have failed.
void follow_launch(const Client& client, const ClientOptions& options, Json reply, const UrlOptions& how);

}  // namespace tbhub::cli
