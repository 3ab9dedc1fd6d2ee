#pragma once

#include "agent/allocation/lifecycle/events.hpp"
#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// This number rises whenever an agent could not work with a launcher that the version before it started.
constexpr int kLauncherVersion = 2;

/// The agent's end of the conversation that `launcher.py` describes. No call blocks.
class LauncherChannel {
 public:
  enum class State : std::uint8_t { Absent, Waiting, Loading, Serving };

  /// Puts the launcher into the control folder, which the board may read, and listens there.
  /// `board_socket` must lie where the board cannot write.
  LauncherChannel(const Path& control_folder, Path board_socket);

  /// The descriptor becomes readable when `receive` has something to do.
  [[nodiscard]] int descriptor() const { return launcher_ ? launcher_.get() : listener_.get(); }
  void receive();
  [[nodiscard]] State state() const { return state_; }
  /// Returns what TensorBoard has made of the board's arguments, which is known once it serves.
  [[nodiscard]] const event::Serving& loader() const { return loader_; }
  [[nodiscard]] const Strings& missing_plugins() const { return missing_plugins_; }

  /// Has a waiting launcher use its time to go through a start once, so that the real one is quick.
  void rehearse();
  void load(const Strings& tensorboard_args);
  void reload();

 private:
  Path board_socket_path_;
  Fd listener_;
  Fd launcher_;
  /// This socket is kept open, so that requests wait in its queue while a launcher starts itself again.
  Fd board_socket_;
  State state_ = State::Absent;
  event::Serving loader_;
  Strings missing_plugins_;
};

}  // namespace tbhub::agent
