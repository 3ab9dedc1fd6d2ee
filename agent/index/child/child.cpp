#include "agent/index/child/child.hpp"

#include <sys/resource.h>
#include <sys/socket.h>

#include <array>
#include <csignal>

#include "agent/index/child/privileges.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"

namespace tbhub::agent {
namespace {

constexpr timeval kReplyTimeout{.tv_sec = 120};
constexpr Duration kExitTimeout = 1s;
constexpr rlim_t kMaxOutputBytes = 64 * kKiB;
/// The descriptor that `Command::shared` becomes in the child.
constexpr int kChannelDescriptor = 3;

#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
/// A sanitizer's shadow memory would count against the limit.
constexpr bool kCanLimitMemory = false;
#else
constexpr bool kCanLimitMemory = true;
#endif

/// Returns the agent's end first.
std::pair<Fd, Fd> make_sockets() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0)
    throw_errno("cannot make a socket");
  for (const int option : {SO_RCVTIMEO, SO_SNDTIMEO})
    setsockopt(ends[0], SOL_SOCKET, option, &kReplyTimeout, sizeof kReplyTimeout);
  return {Fd(ends[0]), Fd(ends[1])};
}

Process spawn_role(std::string_view role, std::int64_t memory_bytes, const Fd& output, const Fd& socket) {
  const auto limit = [memory = static_cast<rlim_t>(memory_bytes)] {
    const rlimit data{memory, memory};
    const rlimit file{kMaxOutputBytes, kMaxOutputBytes};
    return setrlimit(RLIMIT_FSIZE, &file) == 0 &&
           (memory == 0 || !kCanLimitMemory || setrlimit(RLIMIT_DATA, &data) == 0 || errno == EPERM);
  };
  // /proc/self/exe leads to the running build even after an upgrade has replaced the file.
  return Process::spawn({.arguments = {"tbhub", std::string(role)},
                         .program = "/proc/self/exe",
                         .environment = Strings{"LD_LIBRARY_PATH=" + environment("LD_LIBRARY_PATH")},
                         .output = output.get(),
                         .shared = socket.get(),
                         .prepare = limit});
}

}  // namespace

Child::Child(std::string_view role, std::int64_t memory_bytes) : Child(role, memory_bytes, make_sockets()) {}

Child::Child(std::string_view role, std::int64_t memory_bytes, std::pair<Fd, Fd> sockets)
    : role_(role),
      channel_(std::move(sockets.first)),
      process_(spawn_role(role, memory_bytes, output_, sockets.second)) {}

Child::~Child() {
  process_.signal(SIGKILL);
  if (process_.wait_for_exit(kExitTimeout)) std::ignore = process_.reap();
}

std::string Child::ask(std::string_view message, int attached, const std::stop_token& stop) {
  const std::stop_callback on_stop(stop, [this] { channel_.interrupt(); });
  std::string why = "closed its socket";
  try {
    channel_.send(message, attached);
    if (std::optional<ChildChannel::Message> answer = channel_.receive()) return std::move(answer->bytes);
  } catch (const std::exception& error) {
    why = fmt::format("does not answer ({})", error.what());
  }
  if (stop.stop_requested()) throw Error(Code::Unavailable, "the {} was interrupted", role_);
  fail(why);
}

void Child::fail(std::string_view why) const {
  std::string how(why);
  if (const std::optional<int> code = process_.wait_for_exit(kExitTimeout) ? process_.reap() : std::nullopt) {
    if (*code == kOutOfMemoryCode)
      throw ChildOutOfMemory(Code::ResourceExhausted, "the {} ran out of memory", role_);
    how = *code > kSignalCodes ? fmt::format("was killed by signal {}", *code - kSignalCodes)
                               : fmt::format("exited with code {}", *code);
  }
  const std::string printed = read_at(output_, 0, kMaxOutputBytes);
  const std::string_view said = trim(printed);
  log::warning("an unprivileged {} {}{}{}", role_, how, said.empty() ? "" : ": ", said);
  throw Error(Code::Unavailable, "the {} {}{}", role_, how,
              said.empty() ? "" : ", saying " + quote(said.substr(said.rfind('\n') + 1)));
}

ChildChannel channel_to_agent() { return ChildChannel(Fd(kChannelDescriptor)); }

}  // namespace tbhub::agent
