#include "agent/mirror/source_sync.hpp"

#include <unistd.h>

#include "agent/mirror/plugin_files.hpp"
#include "agent/paths/rules.hpp"
#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "common/base/time.hpp"
#include "common/events/records.hpp"
#include "common/events/summaries.hpp"

namespace tbhub::agent {
namespace {

using protocol::SourceState;

constexpr std::int64_t kChunkBytes = kMiB;
/// How much of each end is compared to tell a rewrite from growth.
constexpr std::int64_t kSampleBytes = 4 * kKiB;
constexpr std::int64_t kMaxProjectorConfigBytes = 4 * kMiB;

bool is_event_path(std::string_view path) { return events::is_event_file(name_of(path)); }

bool is_wanted(std::string_view path) {
  return is_event_path(path) || is_projector_config(path) || is_profile_file(path);
}

/// Passes the whole records between `offset` and `size` to `take`. Returns whether damage ended them.
template <class Read, class Take>
bool read_records(const Read& read, std::int64_t offset, std::int64_t size, const std::stop_token& stop,
                  const Take& take) {
  for (std::int64_t needed = 1; offset + needed <= size && !stop.stop_requested();) {
    const auto length = static_cast<std::size_t>(std::min(std::max(needed, kChunkBytes), size - offset));
    const std::string bytes = read(offset, length);
    const events::Scan scan = events::scan_records(bytes);
    if (scan.whole_bytes > 0) take(std::string_view(bytes).substr(0, scan.whole_bytes));
    if (scan.damaged) return true;
    if (bytes.size() < length) break;
    offset += static_cast<std::int64_t>(scan.whole_bytes);
    needed = static_cast<std::int64_t>(scan.next_bytes);
  }
  return false;
}

/// A hash of both ends of the first `length` bytes.
template <class Read>
std::size_t ends_of(const Read& read, std::int64_t length) {
  const auto count = static_cast<std::size_t>(std::min(length, kSampleBytes));
  return std::hash<std::string>()(read(0, count) +
                                  (length > kSampleBytes ? read(length - kSampleBytes, count) : ""));
}

auto reader_of(const Fd& copy) {
  return [&copy](std::int64_t offset, std::size_t count) { return read_at(copy, offset, count); };
}

/// The agent may have been killed in the middle of a write.
std::int64_t whole_length(const Fd& copy) {
  std::int64_t length = 0;
  read_records(reader_of(copy), 0, lseek(copy.get(), 0, SEEK_END), {},
               [&](std::string_view records) { length += std::ssize(records); });
  return length;
}

}  // namespace

std::string summary_of(const Strings& problems) {
  return problems.size() == 1
             ? problems.front()
             : fmt::format("{} (and {} more problems)", problems.front(), problems.size() - 1);
}

SourceSync::SourceSync(protocol::SourceSpec source, Strings others, std::unique_ptr<SourceReader> reader,
                       Tree& tree)
    : source_(std::move(source)),
      nested_sources_(std::move(others)),
      reader_(std::move(reader)),
      tree_(tree) {
  std::erase_if(nested_sources_, [this](const std::string& name) {
    return name == source_.name || !is_within(name, source_.name);
  });
}

std::string SourceSync::in_tree(const std::string& path) const { return join_path(source_.name, path); }

bool SourceSync::belongs_to_another(std::string_view tree_path) const {
  return is_within_any(tree_path, nested_sources_);
}

SourceSync::Result SourceSync::pass(const std::stop_token& stop) {
  Listing listing;
  try {
    if (!std::exchange(adopted_, true)) adopt_tree();
    listing = reader_->list([this](std::string_view path) {
      return is_wanted(path) && !belongs_to_another(in_tree(std::string(path)));
    });
    add_projector_assets(listing);
    drop_vanished(listing);
    for (const auto& [path, version] : listing.files) update(path, version, stop);
    synced_at_us_ = to_micros(now());
  } catch (const std::exception& error) {
    listing.problems[""] = error.what();  // the board keeps what it has
  }
  return {status_after(listing), std::exchange(needs_reload_, false)};
}

void SourceSync::hide(protocol::StoredFrom stored_from) {
  for (auto& [path, copy] : copies_) {
    for (const auto& [tag, step] : copy.shown_through) {
      const auto stored = stored_from.find(tag);
      copy.outdated = copy.outdated || (stored != stored_from.end() && stored->second <= step);
    }
  }
  hidden_ = std::move(stored_from);
}

void SourceSync::adopt_tree() {
  for (const std::string& file : tree_.files_in(source_.name)) {
    if (belongs_to_another(file)) continue;
    Copy& copy = copies_[file.substr(source_.name.empty() ? 0 : source_.name.size() + 1)];
    copy.bytes.reset();
    copy.outdated = hidden_ && is_event_path(file);  // what it shows is no longer known
  }
}

void SourceSync::add_projector_assets(Listing& listing) {
  std::vector<std::pair<std::string, FileVersion>> configs;
  std::ranges::copy_if(listing.files, std::back_inserter(configs),
                       [](const auto& file) { return is_projector_config(file.first); });
  for (const auto& [path, version] : configs) {
    try {
      Copy& config = copies_[path];
      const std::unique_ptr<SourceFile> text = config.version == version ? nullptr : reader_->open(path);
      if (text) {
        config.assets = projector_assets(
            path, text->read(0, static_cast<std::size_t>(std::min(version.size, kMaxProjectorConfigBytes))));
      }
      for (const std::string& asset : config.assets) {
        const std::unique_ptr<SourceFile> file =
            belongs_to_another(in_tree(asset)) ? nullptr : reader_->open(asset);
        if (file) listing.files[asset] = file->version();
      }
    } catch (const std::exception& error) {
      listing.problems[path] = error.what();
    }
  }
}

void SourceSync::drop_vanished(const Listing& listing) {
  std::erase_if(copies_, [&](const auto& entry) {
    const std::string& path = entry.first;
    if (listing.files.contains(path)) return false;
    // What could not be looked at may well be there still.
    for (std::string_view part = path;; part = folder_of(part)) {
      if (listing.problems.contains(std::string(part))) return false;
      if (part.empty()) break;
    }
    tree_.remove(in_tree(path));
    needs_reload_ = true;
    return true;
  });
}

void SourceSync::update(const std::string& path, const FileVersion& version, const std::stop_token& stop) {
  Copy& copy = copies_[path];
  if ((copy.version == version && !copy.outdated) || stop.stop_requested()) return;
  copy.problem.clear();
  try {
    const std::unique_ptr<SourceFile> file = reader_->open(path);
    if (!file) return;
    if (is_event_path(path)) {
      append_events(path, *file, copy, stop);
    } else {
      copy_whole(path, *file, copy, stop);
    }
    copy.version = version;
  } catch (const std::system_error& error) {
    copy.problem =
        fmt::format("cannot copy {}: {}", quote(join_path(source_.uri, path)), error.code().message());
  } catch (const Error& error) {
    copy.problem = error.what();
  }
}

void SourceSync::append_events(const std::string& path, const SourceFile& file, Copy& copy,
                               const std::stop_token& stop) {
  Fd target = tree_.open(in_tree(path));
  if (!copy.bytes) copy.bytes = whole_length(target);
  const auto read = [&file](std::int64_t offset, std::size_t count) { return file.read(offset, count); };
  const auto has_only_grown = [&] {
    return ends_of(read, *copy.bytes) ==
           (copy.source_ends ? *copy.source_ends : ends_of(reader_of(target), *copy.bytes));
  };
  if (copy.outdated || (copy.bytes > 0 && !has_only_grown())) {
    // A new file, so that the loader that is still serving never sees the old one change.
    tree_.remove(in_tree(path));
    copy = {};
    needs_reload_ = true;
    target = tree_.open(in_tree(path));
  }
  const std::int64_t before = *copy.bytes;
  const bool damaged = read_records(read, before, file.version().size, stop,
                                    [&](std::string_view records) { write_records(target, records, copy); });
  const std::int64_t copied = *copy.bytes;
  if (copy.source_ends) copy.source_ends = ends_of(read, copied);
  // The loader would take these for a restart of the run, and drop the later file's steps.
  if (copied > before && has_later_events(path)) needs_reload_ = true;
  if (damaged) {
    copy.problem = fmt::format("{} is damaged at byte {}; the events before that are shown",
                               quote(join_path(source_.uri, path)), copied);
  }
}

void SourceSync::write_records(const Fd& target, std::string_view records, Copy& copy) {
  std::string edited;
  if (hidden_ && records.find(protocol::kMetricPrefix) != std::string_view::npos) {
    edited = records;
    events::hide_points(edited, [&](std::string_view tag, std::int64_t step) {
      if (!tag.starts_with(protocol::kMetricPrefix)) return false;
      if (const auto stored = hidden_->find(tag); stored != hidden_->end() && step >= stored->second)
        return true;
      std::int64_t& last = copy.shown_through.emplace(tag, step).first->second;
      last = std::max(last, step);
      return false;
    });
    records = edited;
    copy.source_ends = 0;  // the caller works it out
  }
  write_at(target, *copy.bytes, records);
  *copy.bytes += std::ssize(records);
  has_events_ = true;
}

void SourceSync::copy_whole(const std::string& path, const SourceFile& file, Copy& copy,
                            const std::stop_token& stop) {
  const Fd draft = tree_.open_draft(in_tree(path));
  const std::int64_t size = file.version().size;
  for (std::int64_t offset = 0; offset < size; offset += kChunkBytes) {
    if (stop.stop_requested()) return;
    write_at(draft, offset,
             file.read(offset, static_cast<std::size_t>(std::min(kChunkBytes, size - offset))));
  }
  tree_.publish_draft(in_tree(path));
  // The projector reads its config once for each run.
  if (is_projector_config(path) && synced_at_us_ > 0) needs_reload_ = true;
  copy.bytes = size;
}

bool SourceSync::has_later_events(const std::string& path) const {
  const std::string_view run = folder_of(path);
  for (auto later = copies_.upper_bound(path); later != copies_.end() && later->first.starts_with(run);
       ++later) {
    if (folder_of(later->first) == run && is_event_path(later->first) && later->second.bytes != 0)
      return true;
  }
  return false;
}

protocol::SourceStatus SourceSync::status_after(const Listing& listing) const {
  protocol::SourceStatus status{.state = SourceState::Ok, .synced_at_us = synced_at_us_};
  Strings problems;
  for (const auto& entry : listing.problems) problems.push_back(entry.second);
  bool has_event_files = false;
  for (const auto& [path, copy] : copies_) {
    if (!copy.problem.empty()) problems.push_back(copy.problem);
    has_event_files = has_event_files || is_event_path(path);
    ++status.files;
    status.bytes += copy.bytes.value_or(0);
  }
  if (!problems.empty()) {
    status.state = SourceState::Error;
    status.message = summary_of(problems);
  } else if (!listing.exists) {
    status.state = SourceState::Empty;
    status.message = missing_message(source_.uri);
  } else if (!has_event_files) {
    status.state = SourceState::Empty;
    status.message = fmt::format(
        "{} {}", quote(source_.uri),
        listing.has_other_files ? "holds files, but none with tfevents in its name" : "holds no files yet");
  }
  return status;
}

}  // namespace tbhub::agent
