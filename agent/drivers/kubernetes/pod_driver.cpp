#include "agent/drivers/kubernetes/pod_driver.hpp"

#include <fcntl.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>

#include "agent/drivers/kubernetes/pod_spec.hpp"
#include "common/base/error.hpp"

namespace tbhub::agent::kubernetes {
namespace {

constexpr int kEndCheckMs = 250;

/// The launcher prints to a pipe of this name if its control folder has one.
Path output_pipe() { return sidecar_folder().control() / "output"; }

}  // namespace

void PodDriver::make_output_pipe() {
  if (mkfifo(output_pipe().c_str(), 0600) != 0 && errno != EEXIST) throw_errno("cannot make a pipe");
}

PodDriver::PodDriver() : pipe_(open_file(output_pipe(), O_RDWR | O_NONBLOCK)) {}

protocol::Capabilities PodDriver::capabilities() const { return kPodCapabilities; }

std::optional<Ending> PodDriver::follow(const std::string& /*id*/, Time /*since*/, const Output& output,
                                        const std::stop_token& stop) {
  LineSplitter lines(kMaxOutputLineBytes);
  std::array<char, 65536> buffer{};
  while (!stop.stop_requested()) {
    pollfd watched{pipe_.get(), POLLIN};
    poll(&watched, 1, kEndCheckMs);
    const ssize_t count = std::max<ssize_t>(read(pipe_.get(), buffer.data(), buffer.size()), 0);
    for (const std::string& line : lines.feed({buffer.data(), static_cast<std::size_t>(count)}))
      output(now(), line);
    const Lock lock(mutex_);
    if (count == 0 && ending_) return ending_;
  }
  return std::nullopt;
}

void PodDriver::handle(const protocol::Ended& ended) {
  const Lock lock(mutex_);
  ending_ = {ended.code, ended.out_of_memory};
}

}  // namespace tbhub::agent::kubernetes
