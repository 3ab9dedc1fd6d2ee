#pragma once

#include "common/base/setting.hpp"
#include "common/base/worker_pool.hpp"
#include "master/agents/locator.hpp"
#include "master/agents/refresher.hpp"
#include "master/auth/authority.hpp"
#include "master/auth/throttle.hpp"
#include "master/auth/user_load.hpp"
#include "master/config/config.hpp"
#include "master/core/model/allowance.hpp"
#include "master/proxy/assets.hpp"
#include "master/proxy/forwarder.hpp"

namespace tbhub::master::api {

/// The parts of the master that handlers use.
struct Services {
  /// As it was at the start.
  const Config& config;
  const LivePolicy& policy;
  std::string cluster_id;
  std::string master_id;
  Control& control;
  Accounts& accounts;
  Credentials& credentials;
  LoginThrottles& throttles;
  UserLoad& load;
  IdentityProvider& provider;
  Links& links;
  Locator& locator;
  Refresher& refresher;
  Assets& assets;
  ConnectionPool& database;
  WorkerPool& workers;
  /// For downloads, which wait for agents.
  WorkerPool& readers;
  const Forwarder& forwarder;
  const Authority& authority;
  std::atomic<bool> is_stopping = false;
};

/// One request, as its handler sees it.
struct Call {
  Services& master;
  http::Request request;
  /// Nobody only on open routes, and never a guest.
  Caller caller;
  /// What the route's rule asks of the caller, on the board, experiment or workspace that it concerns.
  Role needed = Role::Viewer;
  /// What stood in the places of the pattern's first and second `{...}`.
  std::string parameter;
  std::string item;

  [[nodiscard]] const User& user() const { return *caller.user; }
  [[nodiscard]] const Directory& directory() const { return master.control.directory(); }
  [[nodiscard]] const Policy& policy() const { return *master.policy; }
  [[nodiscard]] http::Query query() const { return http::Query(request.query()); }
  /// The JSON body. No body is an empty one.
  [[nodiscard]] Setting body() const;
  /// The board that the path names, if the user has the needed role.
  [[nodiscard]] BoardPtr board() const;
  /// The boards that the user may see, in no order.
  [[nodiscard]] std::vector<BoardPtr> visible_boards() const;
  /// The master's address as this user knows it.
  [[nodiscard]] std::string base_url() const { return master.config.site.master_url(request); }
  [[nodiscard]] Allowance allowance(Ownership ownership) const {
    return {policy(), master.accounts.organisation(), ownership};
  }

  /// Records what was done. It never throws, because the deed stands either way.
  void audit(std::string_view action, std::string_view target, std::string_view detail = "") const {
    audit_as(user().name, action, target, detail);
  }
  void audit_as(std::string_view actor, std::string_view action, std::string_view target,
                std::string_view detail) const;
};

/// For a thing that the user can see, and so may know of.
void require_role(Role held, Role needed);
/// As the audit trail names it.
std::string label_of(const Task& task);

/// A request's `config`, which may also be given as YAML text.
Setting map_or_yaml(const Setting& config);

http::Response reply(const Json& body);
http::Response empty_reply();

/// The part of a list that `offset` and `limit` ask for.
struct Page {
  /// Zero means all. A caller who gives an offset reads on from `endIndex`, and so has a default.
  static std::int64_t size_in(const http::Query& query);

  Page(const http::Query& query, std::size_t count);
  [[nodiscard]] Json pagination() const;

  std::size_t begin;
  std::size_t end;
  std::size_t total;
};

/// The map `rest`, with the page's items under `name`. Only one item at a time is held as JSON, which takes
/// several times the room of its text.
http::Response list_reply(std::string_view name, const Page& page,
                          const std::function<Json(std::size_t index)>& item, Json rest);

}  // namespace tbhub::master::api
