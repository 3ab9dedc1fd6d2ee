#include "master/api/dispatcher.hpp"

#include "master/web/pages.hpp"

namespace tbhub::master::api {
namespace {

constexpr std::size_t kMaxOpenBodyBytes = std::size_t{16} * 1024;

/// The path's parameter, if it fits the pattern.
std::optional<std::string_view> match(std::string_view pattern, std::string_view path) {
  const std::size_t open = pattern.find('{');
  if (open == std::string_view::npos)
    return pattern == path ? std::optional<std::string_view>("") : std::nullopt;
  const std::string_view before = pattern.substr(0, open);
  const std::string_view after = pattern.substr(pattern.find('}') + 1);
  if (path.size() <= before.size() + after.size() || !path.starts_with(before) || !path.ends_with(after))
    return std::nullopt;
  const std::string_view parameter = path.substr(before.size(), path.size() - before.size() - after.size());
  if (contains(parameter, '/') && !pattern.ends_with("{path}")) return std::nullopt;
  return parameter;
}

http::Response failure(const Error& error, const http::Request& request) {
  if (!request.is_navigation() || request.path().starts_with("/api/")) return http::error_response(error);
  return error.code() == Code::Unauthenticated ? web::redirect_to_login(request) : web::error_page(error);
}

http::Response answer(const Route& route, const Call& call) {
  try {
    return route.handler(call);
  } catch (const Error& error) {
    if (error.code() == Code::Internal) log::error("{} {}: {}", route.method, route.pattern, error.what());
    return failure(error, call.request);
  } catch (const std::exception& error) {
    log::error("{} {}: {}", route.method, route.pattern, error.what());
    return failure(Error(Code::Internal, "the master failed; its log has the cause"), call.request);
  }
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

http::Action Dispatcher::route(const http::Request& request) {
  try {
    return admit(request);
  } catch (const Error& error) {
    return failure(error, request);
  }
}

http::Action Dispatcher::admit(const http::Request& request) {
  if (request.path() == protocol::kLinkPath && request.method == "GET") return master_.links.accept(request);
  std::string_view path = request.path();
  if (path.size() > 1 && path.ends_with('/')) path.remove_suffix(1);
  const std::string_view method = request.method == "HEAD" ? std::string_view("GET") : request.method;
  Strings other_methods;
  for (const Route& route : routes()) {
    const std::optional<std::string_view> parameter = match(route.pattern, path);
    if (!parameter) continue;
    if (route.method != method) {
      other_methods.emplace_back(route.method);
      continue;
    }
    if (route.access == Access::Agent && !master_.links.authenticate(request)) {
      throw Error(Code::Unauthenticated, "this route is for agents");
    }
    const UserPtr user = route.access < Access::User ? master_.accounts.authenticate(request)
                                                     : master_.accounts.require_user(request);
    if (route.access == Access::Admin && !user->admin)
      throw Error(Code::PermissionDenied, "only an admin may do this");
    if (method != "GET") require_same_origin(request, master_.config.external_url);
    return http::Handle{route.access == Access::Open ? kMaxOpenBodyBytes : route.max_body_bytes,
                        [this, &route, user, id = http::percent_decode(*parameter)](
                            http::Request whole, const http::Respond& respond) {
                          run(route, Call{master_, std::move(whole), user, id}, respond);
                        }};
  }
  return no_route(request, other_methods);
}

void Dispatcher::run(const Route& route, Call call, const http::Respond& respond) {
  log::debug("{} {} from {}", route.method, call.request.path(), call.request.peer_address);
  if (route.lane == Lane::Inline) {
    respond(answer(route, call));
    return;
  }
  WorkerPool& pool = route.lane == Lane::Password ? password_workers_ : master_.workers;
  if (!pool.submit([&route, queued = std::move(call), respond] { respond(answer(route, queued)); })) {
    respond(
        http::error_response(Error(Code::Unavailable, "the master is busy or stopping; try again shortly")));
  }
}

}  // namespace tbhub::master::api
