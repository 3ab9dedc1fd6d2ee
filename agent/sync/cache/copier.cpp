#include "agent/sync/cache/copier.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/check.hpp"
#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/events/log_files.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent {
namespace {

/// How much of each end is compared to tell a rewrite from growth.
constexpr std::int64_t kSampleBytes = 4 * kKiB;

/// Is thrown to end a read early.
struct StopReading : std::exception {};

/// Takes the bytes that follow a copy's end, and appends the records among them.
class Appender {
 public:
  Appender(const Fd& file, Copy& copy) : file_(file), copy_(copy) { copy_.damaged = false; }

  void take(std::string_view bytes) {
    pending_ += bytes;
    if (pending_.size() < needed_) return;
    std::size_t whole = 0;
    Copy next = copy_;
    while (true) {
      const events::Scan scan = events::scan_records(std::string_view(pending_).substr(whole));
      whole += scan.whole_bytes;
      needed_ = scan.next_bytes;
      next.damaged = scan.damaged;
      if (!scan.damaged) break;
      if (scan.next_bytes == events::kHeaderBytes) {
        needed_ = 0;
        break;
      }
      // A last record may just be half written. A bad record with a valid header after it is corrupt for
      // good.
      needed_ += events::kHeaderBytes;
      if (pending_.size() < whole + needed_) break;
      if (events::scan_records(
              std::string_view(pending_).substr(whole + scan.next_bytes, events::kHeaderBytes))
              .damaged) {
        needed_ = 0;
        break;
      }
      if (next.corrupt_end == 0) {
        next.corrupt_begin = copy_.bytes + static_cast<std::int64_t>(whole);
        next.corrupt_end = next.corrupt_begin + static_cast<std::int64_t>(scan.next_bytes);
      }
      whole += scan.next_bytes;
    }
    if (next.hash) next.hash->add(std::string_view(pending_).substr(0, whole));
    write(whole);
    next.bytes += static_cast<std::int64_t>(whole);
    copy_ = next;
    if (needed_ == 0) throw StopReading();
  }

  /// Returns the hash of the copy together with the partial record that has arrived after it.
  [[nodiscard]] std::string hash_so_far() {
    if (!copy_.hash) {
      Md5 hash;
      for (std::int64_t at = 0; at < copy_.bytes; at += kMiB)
        hash.add(read_at(file_, at, static_cast<std::size_t>(std::min(kMiB, copy_.bytes - at))));
      copy_.hash = hash;
    }
    Md5 hash = *copy_.hash;
    hash.add(pending_);
    return hash.hex();
  }

 private:
  void write(std::size_t count) {
    CHECK(count <= pending_.size());
    try {
      write_at(file_, copy_.bytes, std::string_view(pending_).substr(0, count));
    } catch (const std::system_error&) {
      truncate_file(file_, copy_.bytes);
      throw;
    }
    pending_.erase(0, count);
  }

  const Fd& file_;
  Copy& copy_;
  std::string pending_;
  /// How long `pending_` must be before another scan can find a record. Zero means that damage ends the file.
  std::size_t needed_ = 1;
};

/// Returns false if the source's file is gone.
bool read_range(const CopyRequest& request, std::int64_t begin, std::int64_t end,
                const SourceReader::Take& take) {
  const auto take_piece = [&](std::string_view bytes) {
    if (request.stop.stop_requested()) throw Error(Code::Unavailable, "the copy was interrupted");
    take(bytes);
    request.progress();
  };
  try {
    return begin >= end || request.reader.read(request.path, begin, end - begin, take_piece, request.stop);
  } catch (const StopReading&) {
    return true;
  }
}

enum class CompareResult : std::uint8_t { Same, Differs, Gone };

/// Compares the source with the copy from `begin`, and passes on what lies past the copy's end.
CompareResult compare(const CopyRequest& request, const Fd& file, std::int64_t copied, std::int64_t begin,
                      std::int64_t end, const SourceReader::Take& take_new) {
  std::int64_t offset = begin;
  const bool found = read_range(request, begin, end, [&](std::string_view bytes) {
    const std::string_view old = bytes.substr(0, static_cast<std::size_t>(copied - offset));
    if (read_at(file, offset, old.size()) != old) throw StopReading();
    offset += std::ssize(old);
    if (bytes.size() > old.size()) take_new(bytes.substr(old.size()));
  });
  if (!found) return CompareResult::Gone;
  return offset == std::min(end, copied) ? CompareResult::Same : CompareResult::Differs;
}

CompareResult append_after_whole(const CopyRequest& request, const Fd& file, Copy& copy) {
  Appender appender(file, copy);
  const CompareResult compared =
      compare(request, file, copy.bytes, 0, request.listed.size, std::bind_front(&Appender::take, &appender));
  if (compared == CompareResult::Same) copy.is_unchecked = false;
  return compared;
}

/// Compares only the two ends of the copy with the source, appends, and then checks the whole copy against
/// the store's hash, if there is one.
CompareResult append_after_ends(const CopyRequest& request, const Fd& file, Copy& copy) {
  const std::int64_t copied = copy.bytes;
  for (const auto& [begin, end] :
       {std::pair<std::int64_t, std::int64_t>(0, kSampleBytes), {copy.corrupt_begin, copy.corrupt_end}}) {
    if (const CompareResult compared = compare(request, file, copied, begin, end, {});
        compared != CompareResult::Same)
      return compared;
  }
  Appender appender(file, copy);
  copy.is_unchecked = true;
  CompareResult compared = compare(request, file, copied, copied - kSampleBytes, request.listed.size,
                                   std::bind_front(&Appender::take, &appender));
  if (compared != CompareResult::Same || copy.lacks_md5 || copy.damaged) return compared;
  const std::optional<std::string> hash =
      request.listed.hash.empty()
          ? request.reader.look_up_hash(request.path, request.listed.size, request.stop)
          : request.listed.hash;
  copy.lacks_md5 = hash && hash->empty();
  if (!hash || copy.lacks_md5) return compared;
  if (appender.hash_so_far() != *hash) {
    compared = append_after_whole(request, file, copy);
    copy.lacks_md5 = compared == CompareResult::Same;
  }
  copy.is_unchecked = compared != CompareResult::Same;
  return compared;
}

CompareResult append_if_only_grown(const CopyRequest& request, const Fd& file, Copy& copy) {
  if (request.listed.size < copy.bytes) return CompareResult::Differs;
  const bool whole = copy.bytes <= 2 * kSampleBytes || request.scope == CompareScope::Whole;
  return whole ? append_after_whole(request, file, copy) : append_after_ends(request, file, copy);
}

/// Writes a temporary file and renames it, so that a board keeps the old file if the source fails meanwhile.
bool replace(const CopyRequest& request, Copy& copy) {
  const Fd temp_file = create_readable(request.temp_file);
  Copy replacement{.id = new_file_id()};
  Appender appender(temp_file, replacement);
  const bool found = read_range(request, 0, request.listed.size, [&](std::string_view bytes) {
    if (events::is_event_path(request.path)) return appender.take(bytes);
    write_at(temp_file, replacement.bytes, bytes);
    replacement.bytes += std::ssize(bytes);
  });
  if (!found) return false;
  create_directories(request.target.parent_path());
  std::filesystem::rename(request.temp_file, request.target);
  copy = replacement;
  return true;
}

}  // namespace

std::uint64_t new_file_id() {
  constexpr std::uint32_t kBound = std::numeric_limits<std::uint32_t>::max();
  return (std::uint64_t{random_below(kBound)} << 32U) + random_below(kBound) + 1;
}

CompareScope compare_scope(const FileVersion& copied, const FileVersion& listed) {
  if (copied.inode != listed.inode) return CompareScope::Whole;
  if (copied.size != listed.size) return CompareScope::Ends;
  if (!copied.hash.empty() && !listed.hash.empty())
    return copied.hash == listed.hash ? CompareScope::None : CompareScope::Whole;
  if (copied.stamp != listed.stamp) return CompareScope::Whole;
  return copied.is_racy && !listed.is_racy ? CompareScope::Ends : CompareScope::None;
}

void update_copy(const CopyRequest& request, Copy& copy) {
  CompareResult compared = CompareResult::Differs;
  if (copy.id == 0 && events::is_event_path(request.path)) {
    // A new event file is written in place, so that a large one can be viewed while it arrives.
    const Fd file = create_readable(request.target);
    copy.id = new_file_id();
    compared = append_if_only_grown(request, file, copy);
  } else if (events::is_event_path(request.path)) {
    compared = append_if_only_grown(request, open_file(request.target, O_RDWR), copy);
  } else if (copy.id != 0 && copy.bytes == request.listed.size) {
    compared = compare(request, open_file(request.target, O_RDONLY), copy.bytes, 0, copy.bytes, {});
  }
  try {
    if (compared == CompareResult::Differs)
      compared = replace(request, copy) ? CompareResult::Same : CompareResult::Gone;
  } catch (const std::exception&) {
    unlink(request.temp_file.c_str());
    throw;
  }
  if (compared == CompareResult::Same) copy.version = request.listed;
}

std::int64_t trim_to_records(const Path& file, std::int64_t from) {
  const Fd opened = open_file(file, O_RDWR);
  std::int64_t length = from;
  for (std::size_t needed = kMiB;;) {
    const std::string bytes = read_at(opened, length, needed);
    const events::Scan scan = events::scan_records(bytes);
    length += static_cast<std::int64_t>(scan.whole_bytes);
    if (scan.damaged || bytes.size() < needed) break;
    needed = std::max<std::size_t>(scan.next_bytes, kMiB);
  }
  truncate_file(opened, length);
  return length;
}

Fd create_readable(const Path& file) {
  // The file must be a new one, because boards may still have hard links to the old file of this name.
  unlink(file.c_str());
  const auto create = [&file] { return Fd(open(file.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644)); };
  Fd created = create();
  if (!created && errno == ENOENT) {
    create_directories(file.parent_path());
    created = create();
  }
  if (!created || fchmod(created.get(), 0644) != 0) throw_errno("cannot make " + file.string());
  return created;
}

}  // namespace tbhub::agent
