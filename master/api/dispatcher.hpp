#pragma once

#include "master/api/routes.hpp"

namespace tbhub::master::api {

/// Finds a request's route, checks who asks, and runs the handler in its lane.
class Dispatcher {
 public:
  explicit Dispatcher(Services& master) : master_(master) {}

  http::Action route(const http::Request& request);
  /// Finishes the logins in progress.
  void stop() { password_workers_.stop(); }

 private:
  http::Action admit(const http::Request& request);
  void run(const Route& route, Call call, const http::Respond& respond);

  Services& master_;
  WorkerPool password_workers_{2, 64};
};

}  // namespace tbhub::master::api
