#include "agent/allocation/log/log_file.hpp"

#include <fcntl.h>

#include <set>

#include "common/base/log.hpp"

namespace tbhub::agent {
namespace {

/// The end of a log is this many files, so that its oldest lines can be dropped a file at a time.
constexpr std::int64_t kPartsOfTheEnd = 4;
constexpr Duration kWriteRetryInterval = 1s;

/// Starts writing out the blocks that an append has filled. Left alone, the kernel writes hundreds of
/// megabytes of a fast job's log at once, and every database commit on that disk waits behind them.
void start_writeback(const Fd& file, std::int64_t old_size, std::int64_t new_size) {
  constexpr std::int64_t kBlockBytes = 256 * kKiB;
  const std::int64_t begin = old_size / kBlockBytes * kBlockBytes;
  const std::int64_t end = new_size / kBlockBytes * kBlockBytes;
  if (end > begin) sync_file_range(file.get(), begin, end - begin, SYNC_FILE_RANGE_WRITE);
}

/// The lines that end within the text.
Strings whole_lines(std::string_view text) { return LineSplitter(text.size() + 1).feed(text); }

}  // namespace

std::string LogFile::Part::read(std::int64_t offset, std::size_t length) const {
  const auto on_disk = static_cast<std::size_t>(std::max<std::int64_t>(written - offset, 0));
  std::string bytes = on_disk == 0 ? "" : read_at(file, offset, std::min(length, on_disk));
  if (length <= on_disk) return bytes;
  return bytes.append(unwritten, static_cast<std::size_t>(std::max<std::int64_t>(offset - written, 0)),
                      length - on_disk);
}

std::pair<std::int64_t, std::int64_t> LogFile::Part::skip_lines(std::int64_t most) const {
  constexpr std::int64_t kPieceBytes = 256 * kKiB;
  std::pair<std::int64_t, std::int64_t> skipped;
  for (std::int64_t offset = 0; offset < size() && skipped.first < most; offset += kPieceBytes) {
    const std::string piece = read(offset, kPieceBytes);
    for (std::size_t end = piece.find('\n'); end != std::string::npos && skipped.first < most;
         end = piece.find('\n', end + 1))
      skipped = {skipped.first + 1, offset + static_cast<std::int64_t>(end) + 1};
  }
  return skipped;
}

Path LogFile::path_of(const Part& part) const {
  return part.position == 0 ? path_ : Path(fmt::format("{}.{}", path_.string(), part.position));
}

void LogFile::attach(const Path& file) {
  path_ = file;
  std::set<std::int64_t> positions{0};
  for (const auto& entry : std::filesystem::directory_iterator(file.parent_path())) {
    if (entry.path().has_extension() && entry.path().stem() == file.filename())
      positions.insert(parse_integer(entry.path().extension().string().substr(1)).value_or(0));
  }
  std::deque<Part> parts;
  for (const std::int64_t position : positions) {
    Part& part = parts.emplace_back(Part{.position = position});
    part.file = open_file(path_of(part), O_RDWR | O_CREAT);
    part.written = static_cast<std::int64_t>(file_size(path_of(part)));
    std::tie(part.lines, part.written) = part.skip_lines(INT64_MAX);
    truncate_file(part.file, part.written);  // a crash may have torn the last line
  }
  parts_ = std::move(parts);
}

void LogFile::append(std::string_view line) {
  if (parts_.back().size() >= max_bytes_ / 2 / (parts_.size() == 1 ? 1 : kPartsOfTheEnd)) begin_part(count());
  Part& part = parts_.back();
  part.unwritten.append(line) += '\n';
  ++part.lines;
  write_out(part);
}

void LogFile::skip_to(std::int64_t position) {
  if (position > count()) begin_part(position);
}

void LogFile::begin_part(std::int64_t position) {
  parts_.push_back({.position = position});
  if (std::ssize(parts_) <= kPartsOfTheEnd + 2) return;
  std::error_code ignored;
  if (parts_[1].file) std::filesystem::remove(path_of(parts_[1]), ignored);
  parts_.erase(parts_.begin() + 1);
}

void LogFile::write_out(Part& part) {
  if (path_.empty() || now() < next_write_) return;
  try {
    if (!part.file) part.file = open_file(path_of(part), O_RDWR | O_CREAT | O_TRUNC);
    write_at(part.file, part.written, part.unwritten);
    start_writeback(part.file, part.written, part.size());
    part.written += std::ssize(std::exchange(part.unwritten, {}));
    next_write_ = {};
  } catch (const std::system_error& error) {
    if (std::exchange(next_write_, now() + kWriteRetryInterval) == Time())
      log::warning("cannot save a task's log: {}", error.what());
  }
}

LogFile::Excerpt LogFile::read(std::int64_t position, std::size_t max_bytes) {
  const auto found = std::ranges::find_if(
      parts_, [position](const Part& one) { return one.end() > std::max(position, one.position); });
  if (found == parts_.end()) throw std::system_error(EIO, std::generic_category(), "its end was not saved");
  const Part& part = *found;
  Excerpt excerpt{std::max(position, part.position)};
  const bool goes_on = bookmark_.first == excerpt.position && excerpt.position > part.position;
  std::int64_t offset = goes_on ? bookmark_.second : part.skip_lines(excerpt.position - part.position).second;
  for (std::size_t length = max_bytes; excerpt.lines.empty(); length *= 2) {
    const std::string bytes = part.read(offset, length);
    excerpt.lines = whole_lines(bytes);
    if (excerpt.lines.empty() && bytes.size() < length)
      throw std::system_error(EIO, std::generic_category(), "the log's file has been cut short");
  }
  for (const std::string& line : excerpt.lines) offset += std::ssize(line) + 1;
  bookmark_ = {excerpt.position + std::ssize(excerpt.lines), offset};
  return excerpt;
}

Strings LogFile::last_lines(std::size_t max_bytes) const {
  std::string text;
  bool is_cut = false;
  for (auto part = parts_.rbegin(); part != parts_.rend() && !is_cut; ++part) {
    const std::int64_t length = std::min(part->size(), static_cast<std::int64_t>(max_bytes - text.size()));
    text.insert(0, part->read(part->size() - length, static_cast<std::size_t>(length)));
    is_cut = length < part->size();
  }
  return whole_lines(std::string_view(text).substr(is_cut ? text.find('\n') + 1 : 0));
}

}  // namespace tbhub::agent
