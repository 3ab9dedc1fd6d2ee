#pragma once

#include "master/core/control/directory.hpp"
#include "master/core/model/live_policy.hpp"
#include "master/core/model/permissions.hpp"
#include "master/http/access_control.hpp"
#include "master/http/site.hpp"

namespace tbhub::master {

constexpr std::string_view kIdempotencyHeader = "Idempotency-Key";

/// What any handler may read, all from memory. A feature gets whatever else it uses as its own services.
struct CallContext {
  const std::string& cluster_id;
  const Site& site;
  const LivePolicy& policy;
  const Directory& directory;
  AccessControl& access;
};

/// One request, as its handler sees it.
struct Call {
  const CallContext& context;
  http::Request request;
  /// Only an open route or an agent's can have no user here. The caller is never a guest.
  Caller caller;
  /// The role that the route requires on the board, job, experiment or workspace that the request names.
  Role needed = Role::Viewer;
  /// The values of the pattern's first and second `{...}`.
  std::string parameter;
  std::string item;

  [[nodiscard]] const User& user() const { return *caller.user; }
  [[nodiscard]] const std::string& cluster_id() const { return context.cluster_id; }
  [[nodiscard]] const Site& site() const { return context.site; }
  [[nodiscard]] const Policy& policy() const { return *context.policy; }
  [[nodiscard]] const Directory& directory() const { return context.directory; }
  [[nodiscard]] OrganisationPtr organisation() const { return context.access.organisation(); }
  [[nodiscard]] Permissions permissions(Ownership ownership) const {
    return {policy(), organisation(), ownership};
  }
  /// The master's address as this user knows it.
  [[nodiscard]] std::string base_url() const { return site().master_url(request); }

  [[nodiscard]] http::Query query() const { return http::Query(request.query()); }
  /// Parses the JSON body. A missing body counts as an empty one.
  [[nodiscard]] Setting body() const;

  /// Returns the board that the path names. Throws unless the user has the needed role.
  [[nodiscard]] BoardPtr board() const;
  /// Returns the board or the job that the path names. Throws unless the user has the needed role.
  [[nodiscard]] TaskPtr task() const;
  /// Returns the boards that the user may see, in no order.
  [[nodiscard]] std::vector<BoardPtr> visible_boards() const;

  /// Records an action in the audit trail. A failure is only logged, because the action has been taken.
  void audit(std::string_view action, std::string_view target, std::string_view detail = "") const {
    audit_as(user().name, action, target, detail);
  }
  void audit_as(std::string_view actor, std::string_view action, std::string_view target,
                std::string_view detail) const;
};

/// Returns false if the thing is hidden from the caller. Throws if they see it but lack the role, which is
/// the route's unless `needed` gives another.
bool is_open_to(const Call& call, Ownership thing, std::optional<Role> needed = {});
/// Throws `PermissionDenied`, so it suits only a thing that the user can see.
void require_role(Role held, Role needed);
/// Parses an ID, or throws `NotFound`. `noun` names the kind of thing in the error.
int id_from(std::string_view text, std::string_view noun);
/// Returns an empty name for a workspace that has been deleted.
std::string workspace_name(const Call& call, int id);
/// Returns the task's name for the audit trail.
std::string label_of(const Task& task);
/// Reads a request's `config`, which may also be given as YAML text.
Setting map_or_yaml(const Setting& config);
/// Returns one key if the request has an `Idempotency-Key`, and otherwise none.
std::vector<LaunchKey> launch_keys_of(const Call& call, const Setting& body);

/// Returns the enrolled agent whose ID and key the request carries, or null.
AgentPtr authenticate_agent(const http::Request& request, const Directory& directory);

}  // namespace tbhub::master
