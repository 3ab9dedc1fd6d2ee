#pragma once

#include "master/api/following.hpp"
#include "master/api/routes.hpp"

namespace tbhub::master::api {

/// Finds a request's route, checks who asks, and runs the handler in its lane.
class Dispatcher {
 public:
  explicit Dispatcher(Services& master) : master_(master) {}

  http::Action route(const http::Request& request);
  /// Finishes the calls in its own lanes.
  void stop() {
    password_workers_.stop();
    sign_on_workers_.stop();
    asking_workers_.stop();
  }

 private:
  http::Action admit(const http::Request& request);
  /// Throws unless the route is for this caller. A role is checked when the handler looks its thing up.
  [[nodiscard]] Caller authorise(const Route& route, const http::Request& request) const;
  /// Ends a stream when its reader loses the right to it.
  [[nodiscard]] http::Permit permit_for(const Caller& caller, const std::string& parameter) const;
  WorkerPool& pool_of(Lane lane);
  http::Response answer(const Route& route, const Call& call);
  void run(const Route& route, Call call, const http::Respond& respond);

  Services& master_;
  WorkerPool password_workers_{2, 1024};
  WorkerPool sign_on_workers_{8, 256};
  WorkerPool asking_workers_{16, 256};
  Followers followers_{master_};
};

}  // namespace tbhub::master::api
