#include "agent/board/launcher/channel.hpp"

#include <sys/socket.h>
#include <nlohmann/json.hpp>

#include "common/base/embedded.hpp"
#include "common/base/json.hpp"
#include "common/base/unix_socket.hpp"

namespace tbhub::agent {

std::vector<EmbeddedFile> launcher_files();

LauncherChannel::LauncherChannel(const Path& control_folder, Path board_socket)
    : board_socket_path_(std::move(board_socket)) {
  make_readable_directory(control_folder);
  for (const EmbeddedFile& file : launcher_files())
    update_file(control_folder / file.name, file.content, Durability::Cached, 0644);
  // The private folders above keep other users of this machine away.
  listener_ = listen_at(control_folder / "control.sock", SOCK_SEQPACKET | SOCK_NONBLOCK, 0666);
}

void LauncherChannel::receive() {
  constexpr std::string_view kServing = "serving ";
  if (!launcher_) launcher_ = Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!launcher_) return;
  std::array<char, 64> buffer{};
  const ssize_t count = recv(launcher_.get(), buffer.data(), buffer.size(), 0);
  if (count > 0) {
    const std::string_view said(buffer.data(), static_cast<std::size_t>(count));
    if (said == "waiting") state_ = State::Waiting;
    if (said.starts_with(kServing)) {
      state_ = State::Serving;
      const std::vector<std::string_view> words = split(said.substr(kServing.size()), ' ');
      const std::string_view how = words.empty() ? "" : words.front();
      missing_plugins_ = Strings(words.begin() + (words.empty() ? 0 : 1), words.end());
      loader_ = {how == "python", parse_integer(how)};
    }
  } else if (count == 0 || errno != EAGAIN) {
    launcher_ = Fd();
    state_ = State::Absent;
  }
}

// A launcher that has gone shows in the next `receive`, so a failure to send needs no handling.

void LauncherChannel::load(const Strings& tensorboard_args) {
  if (!board_socket_) board_socket_ = listen_at(board_socket_path_, SOCK_STREAM, 0600);
  send_attached(launcher_, dump_json({{"op", "load"}, {"args", tensorboard_args}}), board_socket_.get());
  state_ = State::Loading;
}

void LauncherChannel::rehearse() { send_attached(launcher_, dump_json({{"op", "rehearse"}}), -1); }

void LauncherChannel::reload() { send_attached(launcher_, dump_json({{"op", "reload"}}), -1); }

}  // namespace tbhub::agent
