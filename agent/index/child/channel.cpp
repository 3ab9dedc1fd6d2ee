#include "agent/index/child/channel.hpp"

#include <sys/socket.h>

#include <array>
#include <cstring>

#include "common/base/error.hpp"
#include "common/base/text.hpp"
#include "common/base/unix_socket.hpp"

namespace tbhub::agent {
namespace {

constexpr std::uint64_t kMaxMessageBytes = 256 * kMiB;

/// Returns false if the stream ends first.
bool receive_all(const Fd& socket, char* into, std::size_t length, Fd& attached) {
  while (length > 0) {
    iovec data{into, length};
    alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
    msghdr message{
        .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
    const ssize_t count = recvmsg(socket.get(), &message, MSG_CMSG_CLOEXEC);
    if (count == 0 || (count < 0 && errno == ECONNRESET)) return false;
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("cannot receive");
    if (const cmsghdr* header = CMSG_FIRSTHDR(&message);
        header != nullptr && header->cmsg_type == SCM_RIGHTS) {
      int descriptor = -1;
      std::memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
      attached = Fd(descriptor);
    }
    into += count;
    length -= static_cast<std::size_t>(count);
  }
  return true;
}

void send_all(const Fd& socket, std::string_view bytes, int attached) {
  while (!bytes.empty()) {
    const ssize_t count = send_attached(socket, bytes, attached);
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) throw_errno("cannot send");
    bytes.remove_prefix(static_cast<std::size_t>(count));
    attached = -1;
  }
}

}  // namespace

void ChildChannel::send(std::string_view bytes, int attached) const {
  const std::uint64_t length = bytes.size();
  send_all(socket_, {reinterpret_cast<const char*>(&length), sizeof length}, attached);
  send_all(socket_, bytes, -1);
}

std::optional<ChildChannel::Message> ChildChannel::receive() const {
  Message message;
  std::uint64_t length = 0;
  if (!receive_all(socket_, reinterpret_cast<char*>(&length), sizeof length, message.attached))
    return std::nullopt;
  if (length > kMaxMessageBytes)
    throw Error(Code::ResourceExhausted, "a message is over {}", format_size(kMaxMessageBytes));
  message.bytes.resize(length);
  if (!receive_all(socket_, message.bytes.data(), length, message.attached)) return std::nullopt;
  return message;
}

void ChildChannel::interrupt() const { shutdown(socket_.get(), SHUT_RDWR); }

}  // namespace tbhub::agent
