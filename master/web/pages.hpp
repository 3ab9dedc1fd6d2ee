#pragma once

#include "common/http/message.hpp"
#include "master/model/policy.hpp"
#include "master/model/user.hpp"

/// The pages that the master itself shows. All text in them is escaped.
namespace tbhub::master::web {

/// A style sheet or script of ours. Throws if there is none of that name.
http::Response static_file(std::string_view name);
/// With its content's hash, so that browsers can keep it.
std::string static_url(std::string_view name);
/// Posts to its own URL, so that the query and the fragment survive the login.
http::Response login_page(int status, std::string_view user_name, std::string_view problem);
http::Response redirect_to_login(const http::Request& request);
http::Response home_page(const User& user, const std::vector<const Board*>& boards, const Policy& policy);
/// What a board that does not run is waiting for.
std::string progress_of(const Board& board);
/// Turns into the board by itself.
http::Response progress_page(const Board& board);
http::Response ended_page(const Board& board);
http::Response error_page(const Error& error);

}  // namespace tbhub::master::web
