#pragma once

#include "master/api/body_budget.hpp"
#include "master/api/following.hpp"
#include "master/api/routes.hpp"

namespace tbhub::master::api {

/// Finds a request's route, checks who asks, and runs the handler in its lane.
class Dispatcher {
 public:
  explicit Dispatcher(Services& master) : master_(master) {}

  http::Action route(http::Request& request);
  /// Finishes the calls in its own lanes.
  void stop() {
    for (WorkerPool* pool :
         {&password_workers_, &sign_on_workers_, &asking_workers_, &report_workers_, &health_workers_})
      pool->stop();
    followers_.stop();
  }

 private:
  http::Action admit(http::Request& request);
  /// Throws unless the route is for this caller. A role is checked when the handler looks its thing up.
  [[nodiscard]] Caller authorise(const Route& route, const http::Request& request) const;
  /// Ends a stream when its reader loses the right to it.
  [[nodiscard]] http::Permit permit_for(const Caller& caller, const std::string& parameter) const;
  /// Throws if the caller has too much under way.
  http::Handle accept(const Route& route, const Caller& caller, const std::string& parameter,
                      const std::string& item, http::Request& request);
  WorkerPool& pool_of(Lane lane);
  /// Runs the handler, and counts its reply against the caller.
  http::Response call_handler(const Route& route, const Call& call);
  http::Response answer(const Route& route, const Call& call);
  /// `slot` is kept until the call has been answered.
  void run(const Route& route, Call call, http::Slot slot, const http::Respond& respond);

  Services& master_;
  WorkerPool password_workers_{2, 1024};
  WorkerPool sign_on_workers_{8, 256};
  WorkerPool asking_workers_{32, 4096, 8};
  WorkerPool report_workers_{8, 20000, 4};
  WorkerPool health_workers_{2, 1024};
  std::shared_ptr<BodyBudget> bodies_ = std::make_shared<BodyBudget>(32 * kMiB, 96 * kMiB);
  Followers followers_{master_};
};

}  // namespace tbhub::master::api
