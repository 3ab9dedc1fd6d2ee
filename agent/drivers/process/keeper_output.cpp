#include "agent/drivers/process/keeper_output.hpp"

#include <fcntl.h>
#include <fmt/core.h>

namespace tbhub::agent {
namespace {

constexpr std::string_view kFirstName = "printed";
constexpr std::size_t kReadBytes = 64 * kKiB;

}  // namespace

KeeperOutput::KeeperOutput(Path folder, Time since)
    : folder_(std::move(folder)), since_(since), file_(open_file(folder_ / kFirstName, O_RDONLY | O_CREAT)) {}

std::int64_t KeeperOutput::next_number() const {
  std::int64_t next = 0;
  for (const auto& entry : std::filesystem::directory_iterator(folder_)) {
    if (entry.path().stem() != kFirstName || !entry.path().has_extension()) continue;
    const std::int64_t number = parse_integer(entry.path().extension().string().substr(1)).value_or(0);
    if (number > number_ && (next == 0 || number < next)) next = number;
  }
  return next;
}

bool KeeperOutput::read(const Driver::Output& output) {
  std::string bytes = read_at(file_, offset_, kReadBytes);
  // A file is finished once a later one is there, but may have grown since that read.
  const std::int64_t next = bytes.empty() ? next_number() : 0;
  if (next != 0) bytes = read_at(file_, offset_, kReadBytes);
  if (bytes.empty() && next != 0) {
    Fd later(open(fmt::format("{}.{}", (folder_ / kFirstName).string(), next).c_str(), O_RDONLY | O_CLOEXEC));
    if (!later) return errno == ENOENT;
    has_skipped_file_ = next > std::exchange(number_, next) + 1;
    file_ = std::move(later);
    offset_ = 0;
    return true;
  }
  offset_ += std::ssize(bytes);
  for (const std::string_view line : lines_.feed(bytes)) {
    const std::size_t space = line.find(' ');
    const Time time = from_micros(parse_integer(line.substr(0, space)).value_or(0));
    if (std::exchange(has_skipped_file_, false) && time > since_)
      output(time, "WARNING: Lines are left out here, because they came faster than the agent took them");
    if (time > since_) output(time, line.substr(space + 1, kMaxOutputLineBytes));
  }
  return !bytes.empty();
}

}  // namespace tbhub::agent
