#pragma once

#include "master/core/control/leader_state.hpp"
#include "master/http/body_budget.hpp"
#include "master/http/live_streams.hpp"
#include "master/http/route.hpp"
#include "master/http/user_load.hpp"
#include "master/http/worker_pools.hpp"

namespace tbhub::master {

/// How failures are worded, which differs for browsers and for the clients of other APIs.
struct ErrorStyle {
  http::Response (*render)(const Error& error, const http::Request& request);
  /// May throw a more helpful error for a request that has no route. `is_known_path` means that another
  /// method has one.
  void (*explain_missing_route)(const http::Request& request, bool is_known_path);
};

/// Finds a request's route, checks who asks, and runs the handler in its lane.
class Dispatcher {
 public:
  Dispatcher(std::vector<BoundRoute> routes, ErrorStyle errors, const CallContext& context,
             const LeaderState& leader_state, UserLoad& load, WorkerPools& pools);

  http::Action route(http::Request& request);
  /// Returns the rule of the request's route. Without a route, only a read is retried.
  [[nodiscard]] Failover failover_of(const http::Request& request) const;
  /// Finishes the calls that have been accepted.
  void stop() {
    pools_.stop();
    live_streams_.stop();
  }

 private:
  http::Action admit(http::Request& request);
  /// Throws unless the route is for this caller. A role is checked later, when the handler looks its thing
  /// up.
  [[nodiscard]] Caller authorise(const Route& route, const http::Request& request) const;
  /// Returns the check that ends a stream when its reader loses the right to it.
  [[nodiscard]] http::Permit permit_for(const Caller& caller, const std::string& parameter) const;
  /// Throws if the caller has too much under way.
  http::Handle accept(const BoundRoute& route, const Caller& caller, const std::string& parameter,
                      const std::string& item, http::Request& request);
  /// Runs the handler, and counts its reply against the caller.
  http::Response call_handler(const BoundRoute& route, const Call& call);
  http::Response answer(const BoundRoute& route, const Call& call);
  /// `slot` is kept until the call has been answered.
  void run(const BoundRoute& route, Call call, http::Slot slot, const http::Respond& respond);

  std::vector<BoundRoute> routes_;
  ErrorStyle errors_;
  const CallContext& context_;
  const LeaderState& leader_state_;
  UserLoad& load_;
  WorkerPools& pools_;
  std::shared_ptr<BodyBudget> bodies_ = std::make_shared<BodyBudget>(32 * kMiB, 96 * kMiB);
  LiveStreams live_streams_{load_};
};

}  // namespace tbhub::master
