#pragma once

#include <memory>
#include <utility>

#include "common/protocol/messages.hpp"
#include "tests/sim/world.hpp"

namespace tbhub::sim {

/// One connection between an agent and a master. It delays and repeats messages, and keeps their order. When
/// it breaks it drops those under way, and each end hears of that in its own time.
class Link : public std::enable_shared_from_this<Link> {
 public:
  template <class Message>
  struct End {
    std::function<void(const Message&)> received;
    std::function<void()> closed;
    Time next_free;
  };

  explicit Link(World& world) : world_(world) {}

  void to_master(const protocol::AgentMessage& message) { carry(master, message); }
  void to_agent(const protocol::MasterMessage& message) { carry(agent, message); }
  /// Each end notices within that time.
  void cut(Duration most_unnoticed) {
    if (std::exchange(is_cut_, true)) return;
    world_.after(world_.between(1ms, most_unnoticed), [self = shared_from_this()] { self->master.closed(); });
    world_.after(world_.between(1ms, most_unnoticed), [self = shared_from_this()] { self->agent.closed(); });
  }

  End<protocol::AgentMessage> master;
  End<protocol::MasterMessage> agent;

 private:
  template <class Message>
  void carry(End<Message>& end, const Message& message) {
    end.next_free = std::max(end.next_free, world_.now() + world_.latency());
    for (int copies = world_.mishap(30) ? 2 : 1; copies > 0; --copies) {
      world_.after(end.next_free - world_.now(), [self = shared_from_this(), &end, message] {
        if (!self->is_cut_) end.received(message);
      });
    }
  }

  World& world_;
  bool is_cut_ = false;
};

}  // namespace tbhub::sim
