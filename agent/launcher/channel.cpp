#include "agent/launcher/channel.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>
#include <nlohmann/json.hpp>

#include <cstring>

#include "common/base/embedded.hpp"
#include "common/base/error.hpp"
#include "common/base/json.hpp"

namespace tbhub::agent {

std::vector<EmbeddedFile> launcher_files();

namespace {

Fd listen_at(const Path& path, int type, mode_t mode) {
  // Through the folder's descriptor, because a socket's address holds only 107 bytes.
  const Fd folder = open_file(path.parent_path(), O_PATH | O_DIRECTORY);
  const std::string short_path = folder.proc_path() / path.filename();
  sockaddr_un address{.sun_family = AF_UNIX};
  short_path.copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  unlink(path.c_str());
  Fd listener(socket(AF_UNIX, type | SOCK_CLOEXEC, 0));
  if (!listener || bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      chmod(path.c_str(), mode) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
    throw_errno("cannot listen at " + path.string());
  }
  return listener;
}

/// A launcher that has gone shows in the next `receive`, so a failure needs no handling here.
void send_message(const Fd& socket, std::string text, const Fd* attached) {
  iovec data{text.data(), text.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  if (attached != nullptr) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    auto* header = reinterpret_cast<cmsghdr*>(control.data());
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    const int descriptor = attached->get();
    std::memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
  }
  sendmsg(socket.get(), &message, MSG_NOSIGNAL);
}

}  // namespace

LauncherChannel::LauncherChannel(const Path& control_folder, Path board_socket)
    : board_socket_path_(std::move(board_socket)) {
  make_readable_directory(control_folder);
  for (const EmbeddedFile& file : launcher_files())
    replace_file(control_folder / file.name, file.content, Durability::Cached, 0644);
  // The private folders above keep other users of this machine away.
  listener_ = listen_at(control_folder / "control.sock", SOCK_SEQPACKET | SOCK_NONBLOCK, 0666);
}

void LauncherChannel::receive() {
  if (!launcher_) launcher_ = Fd(accept4(listener_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!launcher_) return;
  std::array<char, 64> buffer{};
  const ssize_t count = recv(launcher_.get(), buffer.data(), buffer.size(), 0);
  if (count > 0) {
    const std::string_view said(buffer.data(), static_cast<std::size_t>(count));
    if (said == "waiting") state_ = State::Waiting;
    if (said == "serving") state_ = State::Serving;
  } else if (count == 0 || errno != EAGAIN) {
    launcher_ = Fd();
    state_ = State::Absent;
  }
}

void LauncherChannel::load(const Strings& tensorboard_args) {
  if (!board_socket_) board_socket_ = listen_at(board_socket_path_, SOCK_STREAM, 0600);
  send_message(launcher_, dump_json({{"op", "load"}, {"args", tensorboard_args}}), &board_socket_);
  state_ = State::Loading;
}

void LauncherChannel::rehearse() { send_message(launcher_, dump_json({{"op", "rehearse"}}), nullptr); }

void LauncherChannel::reload() { send_message(launcher_, dump_json({{"op", "reload"}}), nullptr); }

}  // namespace tbhub::agent
