#pragma once

#include "master/core/control/directory.hpp"

namespace tbhub::master {

constexpr std::string_view kProxyPrefix = "/proxy/";

/// A request for a board, from somebody who may see it.
struct Visit {
  Caller caller;
  BoardPtr board;
  /// What precedes the board's own paths: `/proxy/ID`, or nothing at the board's own host.
  std::string prefix;

  [[nodiscard]] bool at_own_host() const { return prefix.empty(); }
};

}  // namespace tbhub::master
