#pragma once

#include "common/base/setting.hpp"
#include "common/base/worker_pool.hpp"
#include "master/agents/locator.hpp"
#include "master/agents/refresher.hpp"
#include "master/auth/accounts.hpp"
#include "master/config/config.hpp"
#include "master/proxy/assets.hpp"

namespace tbhub::master::api {

/// The parts of the master that handlers use.
struct Services {
  const Config& config;
  std::string cluster_id;
  std::string master_id;
  Control& control;
  Accounts& accounts;
  Links& links;
  Locator& locator;
  Refresher& refresher;
  Assets& assets;
  ConnectionPool& database;
  WorkerPool& workers;
};

/// One request, as its handler sees it.
struct Call {
  Services& master;
  http::Request request;
  /// Null only on open routes.
  UserPtr user;
  /// What stood in the place of the pattern's `{...}`.
  std::string parameter;

  [[nodiscard]] const Directory& directory() const { return master.control.directory(); }
  [[nodiscard]] const Policy& policy() const { return master.config.policy; }
  [[nodiscard]] http::Query query() const { return http::Query(request.query()); }
  /// The JSON body. No body is an empty one.
  [[nodiscard]] Setting body() const;
  /// The board that the path names, if the user may see it.
  [[nodiscard]] BoardPtr board() const { return directory().board_for(*user, parameter); }
  /// The boards that the user may see, newest first.
  [[nodiscard]] std::vector<BoardPtr> visible_boards() const;
  /// The master's address as this user knows it.
  [[nodiscard]] std::string base_url() const;
};

http::Response reply(const Json& body);
http::Response empty_reply();

/// The part of a list that `offset` and `limit` ask for.
struct Page {
  Page(const http::Query& query, std::size_t count);
  [[nodiscard]] Json pagination() const;

  std::size_t begin;
  std::size_t end;
  std::size_t total;
};

}  // namespace tbhub::master::api
