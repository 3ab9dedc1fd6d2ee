#pragma once

#include <memory>
#include <mutex>

namespace tbhub {

/// A value that the first thread to ask for it computes. The type may be incomplete until then.
template <class Value>
class Lazy {
 public:
  template <class Make>
  const Value& get(const Make& make) const {
    std::call_once(state_->once, [&] { state_->value = std::make_shared<const Value>(make()); });
    return *state_->value;
  }

 private:
  struct State {
    std::once_flag once;
    std::shared_ptr<const Value> value;
  };
  std::unique_ptr<State> state_ = std::make_unique<State>();
};

}  // namespace tbhub
