#pragma once

#include "master/core/control/directory.hpp"

namespace tbhub::master {

constexpr std::string_view kProxyPrefix = "/proxy/";

/// A path of a board's runs: one of the API's routes that its data server answers, or the web UI's page. The
/// proxy serves these, because they have the board's own rules of access and wake it.
struct RunsPath {
  /// The path up to the end of the board's ID.
  std::string_view prefix;
  bool is_page = false;
};
std::optional<RunsPath> runs_path_of(std::string_view target);

/// A request for a board, from somebody who may see it.
struct Visit {
  Caller caller;
  BoardPtr board;
  /// What precedes the board's own paths: `/proxy/ID`, a frame's, a `RunsPath`'s, or nothing at the board's
  /// own host.
  std::string prefix;
  /// The data server must answer, and never TensorBoard.
  bool is_for_data = false;
  /// The visitor has only a ticket in the path, which saved notebooks and other people's pages hold.
  bool is_embedded = false;

  [[nodiscard]] bool at_own_host() const { return prefix.empty(); }
  /// Such a visitor is told the board's name, and not its paths or its log.
  [[nodiscard]] bool is_guest() const { return is_embedded || caller.is_guest(); }
};

}  // namespace tbhub::master
