#include "agent/job/profiling/hook_socket.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include <array>

#include "agent/sync/paths/rules.hpp"
#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "common/base/pause.hpp"
#include "common/base/stop_descriptor.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

constexpr const char* kSocketName = "dynolog";
constexpr std::size_t kDigestLength = 16;
/// The rate limit is ten times what `kMaxTrainers` send. A rank that sends more delays only itself.
constexpr int kDatagramsPerPause = 100;
constexpr Duration kPollInterval = 10ms;

sockaddr_un socket_address(const std::string& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  path.copy(static_cast<char*>(address.sun_path), sizeof address.sun_path - 1);
  return address;
}

/// Returns an empty descriptor for a symlink, which could lead to any socket on this machine.
Fd open_socket_file(const Fd& folder, const std::string& name) {
  Fd file(openat(folder.get(), name.c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  return file && S_ISSOCK(status_of(file).st_mode) ? std::move(file) : Fd();
}

void make_short_path(const Path& folder) {
  const Path link = short_path_of(folder);
  std::ignore = symlink(folder.c_str(), link.c_str());
  struct stat status{};
  if (lstat(link.c_str(), &status) != 0) throw_errno("cannot make " + link.string());
  if (status.st_uid != geteuid() || read_symlink(link) != folder)
    throw Error(Code::FailedPrecondition, "another user has taken the name {}", link.string());
}

}  // namespace

Path short_path_of(const Path& hook_folder) {
  return "/tmp/tbhub-" + hex(sha256(hook_folder.string())).substr(0, kDigestLength);
}

void remove_short_path(const Path& hook_folder) { unlink(short_path_of(hook_folder).c_str()); }

HookSocket::HookSocket(const Path& hook_folder)
    : folder_(open_file(hook_folder, O_PATH | O_DIRECTORY)),
      short_path_(short_path_of(hook_folder)),
      socket_(socket(AF_UNIX, SOCK_DGRAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)) {
  if (!socket_) throw_errno("cannot make the profiler's socket");
  make_short_path(hook_folder);
  unlinkat(folder_.get(), kSocketName, 0);
  const sockaddr_un address = socket_address(join_path(short_path_, kSocketName));
  if (bind(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0)
    throw_errno("cannot make the profiler's socket");
  // The private folders above keep other users of this machine away.
  if (const Fd file = open_socket_file(folder_, kSocketName); file) chmod(file.proc_path().c_str(), 0666);
  thread_ = start_loop("a rank's profiler socket", [this](const std::stop_token& stop) { serve(stop); });
}

void HookSocket::with_trainers(const std::function<void(Trainers&)>& work) {
  const Lock lock(mutex_);
  work(trainers_);
}

void HookSocket::serve(const std::stop_token& stop) {
  const StopDescriptor stopping(stop);
  std::array<pollfd, 2> watched{{{socket_.get(), POLLIN}, {stopping.get(), POLLIN}}};
  for (int count = 0; !stop.stop_requested(); count = (count + 1) % kDatagramsPerPause) {
    if (count == 0) pause(stop, kPollInterval);
    poll(watched.data(), watched.size(), stopping.get() >= 0 ? -1 : static_cast<int>(kPollInterval / 1ms));
    answer_one();
  }
}

void HookSocket::answer_one() {
  std::array<char, kMaxDatagramBytes> bytes{};
  sockaddr_un from{};
  socklen_t from_size = sizeof from - 1;
  // The call leaves no room for attached descriptors, so the kernel closes them.
  const ssize_t size =
      recvfrom(socket_.get(), bytes.data(), bytes.size(), 0, reinterpret_cast<sockaddr*>(&from), &from_size);
  if (size <= 0) return;
  const std::optional<Datagram> datagram = parse_datagram({bytes.data(), static_cast<std::size_t>(size)});
  if (!datagram) return;
  std::string reply;
  with_trainers([&](Trainers& trainers) { reply = trainers.handle(*datagram, now()); });
  if (!reply.empty()) send(static_cast<const char*>(from.sun_path), reply);
}

void HookSocket::send(std::string_view sender, std::string_view reply) const {
  if (folder_of(sender) != short_path_) return;
  const Fd file = open_socket_file(folder_, std::string(name_of(sender)));
  if (!file) return;
  const sockaddr_un address = socket_address(file.proc_path());
  sendto(socket_.get(), reply.data(), reply.size(), MSG_NOSIGNAL, reinterpret_cast<const sockaddr*>(&address),
         sizeof address);
}

}  // namespace tbhub::agent
