#pragma once

#include "master/accounts/auth/credential_registry.hpp"
#include "master/cluster/path_locator.hpp"
#include "master/http/route.hpp"
#include "master/summaries/summariser.hpp"

namespace tbhub::master {

struct BoardServices {
  Control& control;
  ConnectionPool& database;
  Links& links;
  PathLocator& locator;
  Summariser& summariser;
  CredentialRegistry& credentials;
  ShareRules shares;
};

// Each file ends with the routes of its handlers.
RouteTable<BoardServices> board_lifecycle_routes();
RouteTable<BoardServices> board_list_routes();
RouteTable<BoardServices> source_routes();
RouteTable<BoardServices> share_routes();
RouteTable<BoardServices> place_routes();
RouteTable<BoardServices> summary_routes();

inline RouteTable<BoardServices> board_routes() {
  return joined({board_lifecycle_routes(), board_list_routes(), source_routes(), share_routes(),
                 place_routes(), summary_routes()});
}

}  // namespace tbhub::master
