#pragma once

#include "common/http/message.hpp"
#include "master/core/model/board.hpp"

/// The pages that the master itself shows. All text in them is escaped.
namespace tbhub::master::web {

/// Where a page is shown: at the master's origin, or at a board's own.
struct Place {
  /// The path of the board that the page concerns.
  std::string board_path;
  std::string static_path;
  /// The master's first page. It ends in a slash.
  std::string home;
};
/// `board_path` is without the site's path prefix.
Place place_at_master(const http::Request& request, std::string_view board_path = "");

/// The result is safe both as text and inside an attribute's quotes.
std::string escape_html(std::string_view text);
std::string static_url(std::string_view name, const Place& place);

struct LoginForm {
  /// The identity provider's label, if there is one.
  std::string provider;
  std::string user_name;
  std::string problem;
};
/// The page posts to its own URL, so that the query and the fragment survive the login.
http::Response login_page(int status, const LoginForm& form, const Place& place);
/// Asks for the code that a terminal shows.
http::Response device_page(int status, const User& user, std::string_view problem, const Place& place);
http::Response device_confirmed_page(const User& user, const Place& place);
http::Response redirect_to_login(const http::Request& request);
struct ApplicationSettings {
  /// A page that nobody touches stops keeping its board awake after this long, unless this is zero.
  Duration untouched_timeout{};
  /// The first view has charts, so their library is loaded at once.
  bool shows_charts = false;
  /// Is set for the holder of a share link, who gets only the page of that board's runs.
  std::string guests_board_name;
};
/// The web UI, which draws itself from the API.
http::Response application_page(const Place& place, const ApplicationSettings& settings);
/// The page turns into the board by itself.
http::Response progress_page(const Board& board, std::string_view step, const Place& place);
http::Response ended_page(const Board& board, std::string_view cause, bool may_restart, const Place& place);
http::Response error_page(const Error& error, const Place& place);

/// Returns a page for a browser that navigates, and the API's JSON for any other client.
http::Response error_for(const Error& error, const http::Request& request);

}  // namespace tbhub::master::web
