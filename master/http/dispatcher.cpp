#include "master/http/dispatcher.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/base/log.hpp"
#include "common/http/forwarded.hpp"
#include "common/protocol/link.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxOpenBodyBytes = std::size_t{16} * 1024;

constexpr int kHashingNiceness = 10;
constexpr Duration kReportTimeout = 10min;
/// A batch may come over a slow line, and then wait for a slow store.
constexpr Duration kUploadBatchTimeout = 11min;
/// A body is large if it is over this part of its route's limit.
constexpr std::size_t kLargeBodyDivisor = 32;

using Parameters = std::array<std::string_view, 2>;

/// Returns the path's parameters, if the path fits the pattern. Vertex AI's project and location are not
/// among them.
std::optional<Parameters> match(std::string_view pattern, std::string_view path) {
  Parameters parameters;
  std::size_t count = 0;
  for (std::size_t open = 0; (open = pattern.find('{')) != std::string_view::npos;) {
    if (!path.starts_with(pattern.substr(0, open))) return std::nullopt;
    const std::string_view name = pattern.substr(open + 1, pattern.find('}') - open - 1);
    pattern.remove_prefix(open + name.size() + 2);
    const std::size_t end =
        name == "path" ? path.size() : path.find_first_of(pattern.starts_with(':') ? "/:" : "/", open);
    const std::string_view value = path.substr(open, end - open);
    if (value.empty()) return std::nullopt;
    path.remove_prefix(open + value.size());
    if (name != "project" && name != "location") parameters.at(count++) = value;
  }
  return pattern == path ? std::optional(parameters) : std::nullopt;
}

std::string_view routed_path(const http::Request& request) {
  const std::string_view path = request.path();
  return path.size() > 1 && path.ends_with('/') ? path.substr(0, path.size() - 1) : path;
}

std::string_view routed_method(const http::Request& request) {
  return request.method == "HEAD" ? std::string_view("GET") : request.method;
}

Role role_for(Access access) {
  if (access >= Access::Manager) return Role::Admin;
  return access == Access::Editor ? Role::Editor : Role::Viewer;
}

/// Clients that are not logged in are told apart by their address.
std::string client_of(const Route& route, const Caller& caller, const http::Request& request) {
  if (route.access == Access::Agent)
    return fmt::format("agent {}", request.headers.get(protocol::kAgentIdHeader));
  return caller.user ? client_of(caller) : "address " + http::rate_limit_key(request.peer_address);
}

/// An upload's batch does not count, as it is passed on and never parsed.
bool has_large_body(const Route& route, const Call& call) {
  return route.lane != Lane::Upload && call.request.body.size() > route.max_body_bytes / kLargeBodyDivisor;
}

/// Large bodies are parsed one at a time, because each takes many times its size. A trial's reports would
/// only wait for each other in the database.
std::string lock_key_of(const Route& route, const Call& call) {
  if (has_large_body(route, call)) return "large body";
  return route.lane == Lane::Report && !call.parameter.empty() ? "trial " + call.parameter : "";
}

void log_failure(const Route& route, const Call& call, const std::exception& error) {
  log::error("request {}: {} {}: {}", call.request.headers.get(http::kRequestIdHeader), route.method,
             route.pattern, error.what());
}

http::Response no_route(const http::Request& request, const Strings& other_methods) {
  if (other_methods.empty()) throw Error(Code::NotFound, "tbhub has no route {}", quote(request.path()));
  const std::string allowed = join(other_methods, ", ");
  http::Response response =
      http::error_response(Error(Code::Unimplemented, "tbhub serves {} only for {}, not {}",
                                 quote(request.path()), allowed, quote(request.method)),
                           405);
  response.headers.add("Allow", allowed);
  return response;
}

}  // namespace

Dispatcher::Dispatcher(std::vector<BoundRoute> routes, ErrorStyle errors, const CallContext& context,
                       const LeaderState& leader_state, UserLoad& load, WorkerPools& pools)
    : routes_(std::move(routes)),
      errors_(errors),
      context_(context),
      leader_state_(leader_state),
      load_(load),
      pools_(pools) {
  // Of two patterns that fit a path, the one with the longer fixed beginning wins, whichever feature declares
  // it.
  std::ranges::stable_sort(routes_, std::greater(),
                           [](const Route& route) { return route.pattern.find('{'); });
}

Failover Dispatcher::failover_of(const http::Request& request) const {
  const std::string_view path = routed_path(request);
  const std::string_view method = routed_method(request);
  for (const Route& route : routes_) {
    if (route.method == method && match(route.pattern, path)) return route.failover;
  }
  return method == "GET" ? Failover::Retry : Failover::Fail;
}

http::Action Dispatcher::route(http::Request& request) {
  try {
    return admit(request);
  } catch (const Error& error) {
    return errors_.render(error, request);
  }
}

http::Action Dispatcher::admit(http::Request& request) {
  const std::string_view path = routed_path(request);
  const std::string_view method = routed_method(request);
  Strings other_methods;
  for (const BoundRoute& route : routes_) {
    const std::optional<Parameters> parameters = match(route.pattern, path);
    if (!parameters) continue;
    if (route.method != method) {
      other_methods.emplace_back(route.method);
      continue;
    }
    const Caller caller = authorise(route, request);
    if (method != "GET" && route.access != Access::Agent) leader_state_.require_writable();
    return accept(route, caller, http::percent_decode((*parameters)[0]),
                  http::percent_decode((*parameters)[1]), request);
  }
  errors_.explain_missing_route(request, !other_methods.empty());
  return no_route(request, other_methods);
}

http::Handle Dispatcher::accept(const BoundRoute& route, const Caller& caller, const std::string& parameter,
                                const std::string& item, http::Request& request) {
  using enum UserLoad::Kind;
  const bool needs_login = route.access >= Access::User;
  const bool is_report = route.lane == Lane::Report || route.lane == Lane::Registration;
  http::Slot slot;
  if (needs_login) request.slot = load_.take(caller, is_report ? Report : Request);
  if (needs_login && !is_report) slot = load_.take(caller, Call);
  http::Handle plan{route.access == Access::Open ? kMaxOpenBodyBytes : route.max_body_bytes};
  plan.run = [this, &route, caller, parameter, item, kept = std::make_shared<http::Slot>(std::move(slot))](
                 http::Request whole, const http::Respond& respond) {
    run(route, {context_, std::move(whole), caller, role_for(route.access), parameter, item},
        std::move(*kept), respond);
  };
  if (needs_login && route.method == "GET") plan.permit = permit_for(caller, parameter);
  plan.await_room = std::bind_front(&BodyBudget::request, bodies_, client_of(route, caller, request));
  if (is_report) plan.timeout = kReportTimeout;
  if (route.lane == Lane::Upload) plan.timeout = plan.body_timeout = kUploadBatchTimeout;
  return plan;
}

Caller Dispatcher::authorise(const Route& route, const http::Request& request) const {
  if (route.access == Access::Agent && !(request.secure && authenticate_agent(request, context_.directory)))
    throw Error(Code::Unauthenticated, "this route is for agents");
  const bool needs_login = route.access >= Access::User;
  Caller caller = context_.access.authenticate(request);
  if (needs_login && !caller.user) throw not_logged_in();
  if (route.access == Access::Admin && !caller.user->admin)
    throw Error(Code::PermissionDenied, "only an admin may do this");
  if (route.method != "GET") context_.site.require_same_origin(request, needs_login && caller.by_cookie);
  return caller;
}

http::Permit Dispatcher::permit_for(const Caller& caller, const std::string& parameter) const {
  return [this, caller, parameter] {
    const Caller current = context_.access.refreshed(caller);
    const TaskPtr task = context_.directory.task(parameter);
    // A caller who never had the right gets the handler's 404, because a broken connection would reveal that
    // the task exists.
    return current.user && (!task || role_on(*current.user, task->ownership()) != Role::None ||
                            role_on(*caller.user, task->ownership()) == Role::None);
  };
}

http::Response Dispatcher::call_handler(const BoundRoute& route, const Call& call) {
  // A change has a short reply, and must not be refused once it is made.
  if (route.access < Access::User || route.method != "GET") return route.handler(call);
  load_.require_replies_read(call.caller);
  if (route.lane == Lane::Live && call.query().flag("follow"))
    return live_streams_.follow(call, route.handler);
  http::Response response = route.handler(call);
  response.slot = response.stream ? load_.take(call.caller, UserLoad::Kind::Stream)
                                  : load_.hold_reply(call.caller, response.body.size());
  return response;
}

http::Response Dispatcher::answer(const BoundRoute& route, const Call& call) {
  try {
    return call_handler(route, call);
  } catch (const Error& error) {
    if (error.code() == Code::Internal) log_failure(route, call, error);
    return errors_.render(error, call.request);
  } catch (const std::exception& error) {
    log_failure(route, call, error);
    return errors_.render(Error(Code::Internal, "the master failed; its log has the cause"), call.request);
  }
}

void Dispatcher::run(const BoundRoute& route, Call call, http::Slot slot, const http::Respond& respond) {
  log::debug("request {}: {} {} from {}", call.request.headers.get(http::kRequestIdHeader), route.method,
             call.request.path(), call.request.peer_address);
  if (route.lane == Lane::Inline) {
    respond(answer(route, call));
    return;
  }
  const http::Request head{.target = call.request.target};
  const WorkerPool::QueueKey queue_key{client_of(route, call.caller, call.request), lock_key_of(route, call)};
  const bool accepted =
      pools_.of(route.lane)
          .submit(queue_key, [this, &route, queued = std::move(call), kept = std::move(slot), respond] {
            // With few cores, hashing would otherwise take CPU time from the proxy.
            if (route.lane == Lane::Password)
              setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kHashingNiceness);
            respond(answer(route, queued));
            // Otherwise each worker's heap would stay as large as the largest body has made it.
            if (has_large_body(route, queued)) malloc_trim(0);
          });
  if (!accepted) respond(errors_.render(master_busy(), head));
}

}  // namespace tbhub::master
