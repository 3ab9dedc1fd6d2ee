#include "master/core/control/leader_state.hpp"

#include "common/base/error.hpp"

namespace tbhub::master {

void LeaderState::require_writable() const {
  if (!has_database())
    throw Error(Code::Unavailable, "the master cannot write to its database; try again shortly");
  if (epoch_ == 0)
    throw Error(Code::Unavailable, "this master cannot reach one that leads; try again shortly");
}

void LeaderState::set_leader(const Peer* leader) {
  const Lock lock(mutex_);
  if (leader == nullptr) {
    leader_.reset();
  } else if (!leader_ || *leader_ != *leader) {
    leader_ = std::make_shared<Peer>(*leader);
  }
}

bool LeaderState::note_answer() {
  answered_at_ = now();
  return is_cut_off_.exchange(false);
}

}  // namespace tbhub::master
