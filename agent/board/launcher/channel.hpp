#pragma once

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// The launcher's file, in the control folder.
constexpr std::string_view kLauncherName = "launcher.py";

/// If the control folder has a pipe of this name, the launcher prints to it.
constexpr std::string_view kOutputPipeName = "output";

/// Rises whenever an agent could not work with a launcher that the version before it started.
constexpr int kLauncherVersion = 2;

/// What TensorBoard has made of a board's arguments.
struct Loading {
  /// It reads the files itself, and not the index.
  bool uses_python_loader = false;
  /// As in `--samples_per_plugin`.
  std::optional<std::int64_t> scalar_samples;
};

/// The agent's end of the conversation that `launcher.py` describes. No call blocks.
class LauncherChannel {
 public:
  enum class State : std::uint8_t { Absent, Waiting, Loading, Serving };

  /// Puts the launcher into the control folder, which the board may read, and listens there.
  /// `board_socket` must lie where the board cannot write.
  LauncherChannel(const Path& control_folder, Path board_socket);

  /// Becomes readable when `receive` has something to do.
  [[nodiscard]] int descriptor() const { return launcher_ ? launcher_.get() : listener_.get(); }
  void receive();
  [[nodiscard]] State state() const { return state_; }
  /// Known once it serves.
  [[nodiscard]] const Loading& loading() const { return loading_; }

  /// Has a waiting launcher use its time to go through a start once, so that the real one is quick.
  void rehearse();
  void load(const Strings& tensorboard_args);
  void reload();

 private:
  Path board_socket_path_;
  Fd listener_;
  Fd launcher_;
  /// Kept open, so that requests wait in its queue while a launcher starts itself again.
  Fd board_socket_;
  State state_ = State::Absent;
  Loading loading_;
};

}  // namespace tbhub::agent
