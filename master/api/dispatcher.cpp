#include "master/api/dispatcher.hpp"

#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include "common/http/forwarded.hpp"
#include "common/protocol/enrolment.hpp"
#include "common/protocol/link.hpp"
#include "master/proxy/visit.hpp"
#include "master/vertex/errors.hpp"

namespace tbhub::master::api {
namespace {

constexpr std::size_t kMaxOpenBodyBytes = std::size_t{16} * 1024;

constexpr int kHashingNiceness = 10;
constexpr Duration kReportTimeout = 10min;
/// A body is large if it is over this part of its route's limit.
constexpr std::size_t kLargeBodyDivisor = 32;

using Parameters = std::array<std::string_view, 2>;

/// The path's parameters, if it fits the pattern. Vertex AI's project and location are not among them.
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

Role role_for(Access access) {
  if (access >= Access::Manager) return Role::Admin;
  return access == Access::Editor ? Role::Editor : Role::Viewer;
}

bool is_vertex(std::string_view path) { return path.starts_with("/v1/") || path.starts_with("/v1beta1/"); }

http::Response failure(const Error& error, const http::Request& request) {
  if (is_vertex(request.path())) return vertex::error_response(error);
  if (!request.is_navigation() || request.path().starts_with("/api/")) return http::error_response(error);
  return error.code() == Code::Unauthenticated ? web::redirect_to_login(request) : web::error_page(error);
}

/// Those who are not logged in are told apart by their address.
std::string account_for(const Route& route, const Caller& caller, const http::Request& request) {
  if (route.access == Access::Agent)
    return fmt::format("agent {}", request.headers.get(protocol::kAgentIdHeader));
  return caller.user ? account_of(caller) : "address " + http::party_of(request.peer_address);
}

bool has_large_body(const Route& route, const Call& call) {
  return call.request.body.size() > route.max_body_bytes / kLargeBodyDivisor;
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

/// Whether the path lies in a part of Determined's API or web UI.
bool is_determineds(std::string_view path) {
  constexpr std::string_view kParts =
      "agents allocations checkpoints commands config-policies experiment experiments groups job-queues "
      "job-queues-v2 master "
      "model models notebooks permissions preview-hp-search projects resource-pools resources roles runs "
      "shells tasks "
      "templates tensorboards tokens trial-comparison trials users webhooks workspaces";
  const std::vector<std::string_view> segments = split(path, '/');
  return path.starts_with("/det/") ||
         (path.starts_with("/api/v1/") && segments.size() > 2 && contains(split(kParts, ' '), segments[2]));
}

http::Response no_route(const http::Request& request, const Strings& other_methods) {
  if (is_vertex(request.path())) {
    throw Error(Code::Unimplemented,
                "tbhub does not serve {} {}; of Vertex AI's v1 API it has tensorboards with their "
                "experiments, customJobs and trainingPipelines",
                printable(request.method), printable(request.path()));
  }
  if (other_methods.empty() && is_determineds(request.path())) {
    throw Error(Code::Unimplemented,
                "tbhub does not serve {} {}; of Determined's API it has TensorBoards and detached mode",
                printable(request.method), quote(request.path()));
  }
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

http::Action Dispatcher::route(http::Request& request) {
  try {
    return admit(request);
  } catch (const Error& error) {
    return failure(error, request);
  }
}

http::Action Dispatcher::admit(http::Request& request) {
  if (request.path() == protocol::kLinkPath && request.method == "GET") return master_.links.accept(request);
  if (request.path() == protocol::kProofPath && request.method == "GET") return master_.links.prove(request);
  std::string_view path = request.path();
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
  Strings other_methods;
  for (const Route& route : routes()) {
    const std::optional<Parameters> parameters = match(route.pattern, path);
    if (!parameters) continue;
    if (route.method != method) {
      other_methods.emplace_back(route.method);
      continue;
    }
    const Caller caller = authorise(route, request);
    if (method != "GET" && route.access != Access::Agent) master_.control.standing().require_writable();
    return accept(route, caller, http::percent_decode((*parameters)[0]),
                  http::percent_decode((*parameters)[1]), request);
  }
  return no_route(request, other_methods);
}

http::Handle Dispatcher::accept(const Route& route, const Caller& caller, const std::string& parameter,
                                const std::string& item, http::Request& request) {
  using enum UserLoad::Kind;
  const bool needs_login = route.access >= Access::User;
  const bool is_report = route.lane == Lane::Report || route.lane == Lane::Registration;
  http::Slot slot;
  if (needs_login) request.slot = master_.load.take(caller, is_report ? Report : Request);
  if (needs_login && !is_report) slot = master_.load.take(caller, Call);
  http::Handle plan{route.access == Access::Open ? kMaxOpenBodyBytes : route.max_body_bytes};
  plan.run = [this, &route, caller, parameter, item, kept = std::make_shared<http::Slot>(std::move(slot))](
                 http::Request whole, const http::Respond& respond) {
    run(route, {master_, std::move(whole), caller, role_for(route.access), parameter, item}, std::move(*kept),
        respond);
  };
  if (needs_login && route.method == "GET") plan.permit = permit_for(caller, parameter);
  plan.await_room = std::bind_front(&BodyBudget::request, bodies_, account_for(route, caller, request));
  if (is_report) plan.timeout = kReportTimeout;
  return plan;
}

Caller Dispatcher::authorise(const Route& route, const http::Request& request) const {
  if (route.access == Access::Agent && !(request.secure && master_.links.authenticate(request)))
    throw Error(Code::Unauthenticated, "this route is for agents");
  const bool needs_login = route.access >= Access::User;
  Caller caller = caller_of(request, master_.config.site, master_.credentials);
  if (needs_login && !caller.user) throw not_logged_in();
  if (route.access == Access::Admin && !caller.user->admin)
    throw Error(Code::PermissionDenied, "only an admin may do this");
  if (route.method != "GET")
    master_.config.site.require_same_origin(request, needs_login && caller.by_cookie);
  return caller;
}

http::Permit Dispatcher::permit_for(const Caller& caller, const std::string& parameter) const {
  return [this, caller, parameter] {
    const Caller current = master_.credentials.refreshed(caller);
    const TaskPtr task = master_.control.directory().task(parameter);
    // One who never had the right gets a 404, which a broken connection would tell from a missing board's.
    return current.user && (!task || role_on(*current.user, task->ownership()) != Role::None ||
                            role_on(*caller.user, task->ownership()) == Role::None);
  };
}

WorkerPool& Dispatcher::pool_of(Lane lane) {
  if (lane == Lane::Password) return password_workers_;
  if (lane == Lane::SignOn) return sign_on_workers_;
  if (lane == Lane::Report) return report_workers_;
  if (lane == Lane::Health) return health_workers_;
  return lane == Lane::Asking || lane == Lane::Registration ? asking_workers_ : master_.workers;
}

http::Response Dispatcher::call_handler(const Route& route, const Call& call) {
  // A change has a short reply, and must not be refused once it is made.
  if (route.access < Access::User || route.method != "GET") return route.handler(call);
  master_.load.require_replies_read(call.caller);
  if (route.lane == Lane::Live && call.query().flag("follow")) return followers_.follow(call, route.handler);
  http::Response response = route.handler(call);
  response.slot = response.stream ? master_.load.take(call.caller, UserLoad::Kind::Stream)
                                  : master_.load.hold_reply(call.caller, response.body.size());
  return response;
}

http::Response Dispatcher::answer(const Route& route, const Call& call) {
  try {
    return call_handler(route, call);
  } catch (const Error& error) {
    if (error.code() == Code::Internal) log_failure(route, call, error);
    return failure(error, call.request);
  } catch (const std::exception& error) {
    log_failure(route, call, error);
    return failure(Error(Code::Internal, "the master failed; its log has the cause"), call.request);
  }
}

void Dispatcher::run(const Route& route, Call call, http::Slot slot, const http::Respond& respond) {
  log::debug("request {}: {} {} from {}", call.request.headers.get(http::kRequestIdHeader), route.method,
             call.request.path(), call.request.peer_address);
  if (route.lane == Lane::Inline) {
    respond(answer(route, call));
    return;
  }
  const http::Request head{.target = call.request.target};
  const WorkerPool::Ticket ticket{account_for(route, call.caller, call.request), lock_key_of(route, call)};
  const bool accepted =
      pool_of(route.lane)
          .submit(ticket, [this, &route, queued = std::move(call), kept = std::move(slot), respond] {
            // With few cores, hashing would otherwise take its share of them from the proxy.
            if (route.lane == Lane::Password)
              setpriority(PRIO_PROCESS, static_cast<id_t>(gettid()), kHashingNiceness);
            respond(answer(route, queued));
            // Otherwise each worker's heap would stay as large as the largest body has made it.
            if (has_large_body(route, queued)) malloc_trim(0);
          });
  if (!accepted) respond(failure(master_busy(), head));
}

}  // namespace tbhub::master::api
