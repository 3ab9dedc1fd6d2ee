#include "agent/sync/cache/copier.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "agent/sync/sources/plugin_files.hpp"
#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/events/records.hpp"

namespace tbhub::agent {
namespace {

/// How much of each end is compared to tell a rewrite from growth.
constexpr std::int64_t kSampleBytes = 4 * kKiB;

/// Ends a read early.
struct Enough : std::exception {};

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
      // A last record may only be half written. One with a sound header after it is flawed for good.
      needed_ += events::kHeaderBytes;
      if (pending_.size() < whole + needed_) break;
      if (events::scan_records(
              std::string_view(pending_).substr(whole + scan.next_bytes, events::kHeaderBytes))
              .damaged) {
        needed_ = 0;
        break;
      }
      if (next.flaw_end == 0) {
        next.flaw_begin = copy_.bytes + static_cast<std::int64_t>(whole);
        next.flaw_end = next.flaw_begin + static_cast<std::int64_t>(scan.next_bytes);
      }
      whole += scan.next_bytes;
    }
    if (next.hash) next.hash->add(std::string_view(pending_).substr(0, whole));
    write(whole);
    next.bytes += static_cast<std::int64_t>(whole);
    copy_ = next;
    if (needed_ == 0) throw Enough();
  }

  /// Of the copy and the part of a record that has come after it.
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
  /// How long `pending_` must be before another scan is worth while. Zero after damage that ends the file.
  std::size_t needed_ = 1;
};

/// False if the file is gone.
bool read_range(const CopyJob& job, std::int64_t begin, std::int64_t end, const SourceReader::Take& take) {
  const auto take_piece = [&](std::string_view bytes) {
    if (job.stop.stop_requested()) throw Error(Code::Unavailable, "the copy was interrupted");
    take(bytes);
    job.progress();
  };
  try {
    return begin >= end || job.reader.read(job.path, begin, end - begin, take_piece, job.stop);
  } catch (const Enough&) {
    return true;
  }
}

enum class Outcome : std::uint8_t { Same, Differs, Gone };

/// Compares the source with the copy from `begin`, and passes on what lies past the copy's end.
Outcome compare(const CopyJob& job, const Fd& file, std::int64_t copied, std::int64_t begin, std::int64_t end,
                const SourceReader::Take& take_new) {
  std::int64_t offset = begin;
  const bool found = read_range(job, begin, end, [&](std::string_view bytes) {
    const std::string_view old = bytes.substr(0, static_cast<std::size_t>(copied - offset));
    if (read_at(file, offset, old.size()) != old) throw Enough();
    offset += std::ssize(old);
    if (bytes.size() > old.size()) take_new(bytes.substr(old.size()));
  });
  if (!found) return Outcome::Gone;
  return offset == std::min(end, copied) ? Outcome::Same : Outcome::Differs;
}

Outcome append_after_whole(const CopyJob& job, const Fd& file, Copy& copy) {
  Appender appender(file, copy);
  const Outcome outcome =
      compare(job, file, copy.bytes, 0, job.listed.size, std::bind_front(&Appender::take, &appender));
  if (outcome == Outcome::Same) copy.is_unchecked = false;
  return outcome;
}

/// Reads only the two ends of what it has, and then checks the whole against the store's hash if there is
/// one.
Outcome append_after_ends(const CopyJob& job, const Fd& file, Copy& copy) {
  const std::int64_t copied = copy.bytes;
  for (const auto& [begin, end] :
       {std::pair<std::int64_t, std::int64_t>(0, kSampleBytes), {copy.flaw_begin, copy.flaw_end}}) {
    if (const Outcome outcome = compare(job, file, copied, begin, end, {}); outcome != Outcome::Same)
      return outcome;
  }
  Appender appender(file, copy);
  copy.is_unchecked = true;
  Outcome outcome = compare(job, file, copied, copied - kSampleBytes, job.listed.size,
                            std::bind_front(&Appender::take, &appender));
  if (outcome != Outcome::Same || copy.lacks_md5 || copy.damaged) return outcome;
  const std::optional<std::string> hash = job.listed.hash.empty()
                                              ? job.reader.look_up_hash(job.path, job.listed.size, job.stop)
                                              : job.listed.hash;
  copy.lacks_md5 = hash && hash->empty();
  if (!hash || copy.lacks_md5) return outcome;
  if (appender.hash_so_far() != *hash) {
    outcome = append_after_whole(job, file, copy);
    copy.lacks_md5 = outcome == Outcome::Same;
  }
  copy.is_unchecked = outcome != Outcome::Same;
  return outcome;
}

Outcome append_if_only_grown(const CopyJob& job, const Fd& file, Copy& copy) {
  if (job.listed.size < copy.bytes) return Outcome::Differs;
  const bool whole = copy.bytes <= 2 * kSampleBytes || job.doubt == Doubt::Whole;
  return whole ? append_after_whole(job, file, copy) : append_after_ends(job, file, copy);
}

/// Out of sight until it is whole, so a board keeps the old file if the source fails meanwhile.
bool replace(const CopyJob& job, Copy& copy) {
  const Fd draft = create_readable(job.draft);
  Copy fresh{.id = new_file_id()};
  Appender appender(draft, fresh);
  const bool found = read_range(job, 0, job.listed.size, [&](std::string_view bytes) {
    if (is_event_path(job.path)) return appender.take(bytes);
    write_at(draft, fresh.bytes, bytes);
    fresh.bytes += std::ssize(bytes);
  });
  if (!found) return false;
  create_directories(job.target.parent_path());
  std::filesystem::rename(job.draft, job.target);
  copy = fresh;
  return true;
}

}  // namespace

std::uint64_t new_file_id() {
  constexpr std::uint32_t kBound = std::numeric_limits<std::uint32_t>::max();
  return (std::uint64_t{random_below(kBound)} << 32U) + random_below(kBound) + 1;
}

Doubt doubt_between(const FileVersion& copied, const FileVersion& listed) {
  if (copied.inode != listed.inode) return Doubt::Whole;
  if (copied.size != listed.size) return Doubt::Ends;
  if (!copied.hash.empty() && !listed.hash.empty())
    return copied.hash == listed.hash ? Doubt::None : Doubt::Whole;
  if (copied.stamp != listed.stamp) return Doubt::Whole;
  return copied.fresh && !listed.fresh ? Doubt::Ends : Doubt::None;
}

void update_copy(const CopyJob& job, Copy& copy) {
  Outcome outcome = Outcome::Differs;
  if (copy.id == 0 && is_event_path(job.path)) {
    // In place, so that a large file can be viewed while it comes.
    const Fd file = create_readable(job.target);
    copy.id = new_file_id();
    outcome = append_if_only_grown(job, file, copy);
  } else if (is_event_path(job.path)) {
    outcome = append_if_only_grown(job, open_file(job.target, O_RDWR), copy);
  } else if (copy.id != 0 && copy.bytes == job.listed.size) {
    outcome = compare(job, open_file(job.target, O_RDONLY), copy.bytes, 0, copy.bytes, {});
  }
  try {
    if (outcome == Outcome::Differs) outcome = replace(job, copy) ? Outcome::Same : Outcome::Gone;
  } catch (const std::exception&) {
    unlink(job.draft.c_str());
    throw;
  }
  if (outcome == Outcome::Same) copy.version = job.listed;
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
  // A new file: boards may still have links to one of this name.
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
