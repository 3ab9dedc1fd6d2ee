#include "agent/allocation/lifecycle/orders.hpp"

#include "common/base/overloaded.hpp"

namespace tbhub::agent {

using protocol::RunJob;

const std::string* allocation_id_of(const protocol::MasterMessage& message) {
  using Id = const std::string*;
  return std::visit(Overloaded{[](const protocol::Run& order) -> Id { return &order.spec.id; },
                               [](const RunJob& order) -> Id { return &order.container.id; },
                               [](const auto& other) -> Id {
                                 if constexpr (requires { other.allocation_id; }) return &other.allocation_id;
                                 return nullptr;
                               }},
                    message);
}

void add_order(Orders& orders, const protocol::MasterMessage& message) {
  std::visit(Overloaded{[&](const protocol::Run& /*order*/) { orders.has_spec = true; },
                        [&](const RunJob& order) {
                          orders.has_spec = true;
                          orders.may_start = order.step == RunJob::Step::Start;
                          orders.must_stop = orders.must_stop || order.step == RunJob::Step::Stop;
                        },
                        [&](const protocol::Stop& order) {
                          orders.must_stop = true;
                          orders.is_graceful = order.is_graceful && !orders.is_released;
                        },
                        [&](const protocol::Release& /*order*/) {
                          orders.must_stop = orders.is_released = true;
                          orders.is_graceful = false;
                        },
                        [](const auto& /*other*/) {}},
             message);
}

bool begins_allocation(const protocol::MasterMessage& message) {
  const auto* job = std::get_if<RunJob>(&message);
  return job == nullptr ? std::holds_alternative<protocol::Run>(message) : job->step == RunJob::Step::Prepare;
}

std::optional<protocol::Report> report_for_unknown(const protocol::MasterMessage& message) {
  if (const auto* stop = std::get_if<protocol::Stop>(&message))
    return protocol::Report{stop->allocation_id, protocol::Phase::Exited};
  if (const auto* job = std::get_if<RunJob>(&message)) {
    return protocol::Report{job->container.id,
                            protocol::Phase::Exited,
                            {protocol::ExitCause::Crashed, "its agent has no record of it"}};
  }
  return std::nullopt;
}

}  // namespace tbhub::agent
