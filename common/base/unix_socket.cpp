#include "common/base/unix_socket.hpp"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>
#include <cstring>

#include "common/base/error.hpp"

namespace tbhub {

Fd listen_at(const Path& path, int type, mode_t mode) {
  // The path leads through the folder's descriptor, because a socket's address holds only 107 bytes.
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

ssize_t send_attached(const Fd& socket, std::string_view bytes, int attached) {
  iovec data{const_cast<char*>(std::to_address(bytes.begin())), bytes.size()};
  msghdr message{.msg_iov = &data, .msg_iovlen = 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  if (attached >= 0) {
    message.msg_control = control.data();
    message.msg_controllen = control.size();
    auto* header = reinterpret_cast<cmsghdr*>(control.data());
    header->cmsg_len = CMSG_LEN(sizeof(int));
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    std::memcpy(CMSG_DATA(header), &attached, sizeof attached);
  }
  return sendmsg(socket.get(), &message, MSG_NOSIGNAL);
}

}  // namespace tbhub
