#pragma once

#include "cli/client/client.hpp"

namespace tbhub::cli {

constexpr const char* kBoardHelp = "A board's name, its ID, or the beginning of its ID";

bool has_board_named(const Client& client, const std::string& name);
/// Returns the ID of the board with this ID, link, name or beginning of an ID. The user's own boards come
/// before other people's.
std::string find_board_id(const Client& client, const std::string& reference, Whose whose = Whose::Anybodys);

}  // namespace tbhub::cli
