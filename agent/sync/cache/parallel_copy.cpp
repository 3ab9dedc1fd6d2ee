#include "agent/sync/cache/parallel_copy.hpp"

#include "common/base/error.hpp"
#include "common/base/paths.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

/// After this many failures in a row, the remaining files wait for the next pass.
constexpr int kMaxCopyFailures = 32;
/// While a long file arrives, it is indexed after each of this many bytes, or this much time.
constexpr std::int64_t kIndexEveryBytes = 16 * kMiB;
constexpr Duration kIndexEvery = 1s;

/// Returns false after a failure that the source's other files would meet too.
bool copy_one(SourceReader& reader, CopyTable& table, const CopyTable::Outdated& file, const Path& temp_file,
              const std::stop_token& stop) {
  const std::string& path = *file.path;
  const CopyTable::Entry& entry = table.entries().at(path);
  table.forget_if_missing(path, entry);
  Copy copy = entry.copy;
  std::int64_t requested_bytes = copy.bytes;
  Time requested_at = now();
  // The last report has a problem, which is empty if all went well.
  const auto report = [&](std::optional<std::string> problem) {
    if (problem || copy.bytes - requested_bytes >= kIndexEveryBytes || now() - requested_at >= kIndexEvery) {
      table.request_index(path, copy);
      requested_bytes = copy.bytes;
      requested_at = now();
    }
    const std::uint64_t replaced_id = entry.copy.id == copy.id ? 0 : entry.copy.id;
    // Boards go on showing the old file until the new one is indexed.
    if (replaced_id != 0) table.index().wait(stop, copy.id);
    table.update(path, copy, std::move(problem));
    if (replaced_id != 0) table.index().forget(replaced_id);
    table.report_progress();
  };
  const std::int64_t reserved = std::max(file.listed->size, copy.bytes);
  if (!table.reserve(reserved - copy.bytes)) {
    report(
        fmt::format("{} does not fit: running boards fill the agent's cache_size of {}, or their owner's "
                    "share of it; end some, or have that raised",
                    quote(table.uri()), format_size(table.budget().limit())));
    return true;
  }
  std::string problem;
  bool affects_all = false;
  try {
    update_copy({reader, path, *file.listed, table.root() / path, temp_file, [&] { report(std::nullopt); },
                 stop, file.scope},
                copy);
  } catch (const std::system_error& error) {
    affects_all = is_transient(error);
    if (error.code().value() == ENOSPC || error.code().value() == EDQUOT) {
      problem =
          fmt::format("the agent's disk is full, so {} is not up to date; free some space in its state_dir",
                      quote(table.uri()));
      table.budget().evict_one();
    } else {
      problem =
          fmt::format("cannot copy {}: {}", quote(join_path(table.uri(), path)), error.code().message());
    }
  } catch (const Error& error) {
    affects_all = is_transient(error) || error.code() == Code::Unauthenticated;
    problem = error.what();
  } catch (const std::exception& error) {
    problem = error.what();
  }
  std::ignore = table.reserve(copy.bytes - reserved);
  report(problem);
  return !affects_all;
}

}  // namespace

void copy_in_parallel(SourceReader& reader, CopyTable& table, const std::vector<CopyTable::Outdated>& files,
                      const std::stop_token& stop) {
  if (files.empty()) return;
  std::atomic<std::size_t> next = 0;
  std::atomic<int> failures = 0;
  // A worker's exception is thrown on the calling thread, so that the pass does not count as complete.
  std::vector<std::exception_ptr> errors(std::min(reader.parallel_reads(), files.size()));
  const auto work = [&](std::size_t worker) {
    try {
      const Path temp_file = table.temp_folder() / std::to_string(worker);
      for (std::size_t i = 0;
           (i = next++) < files.size() && failures < kMaxCopyFailures && !stop.stop_requested();) {
        failures = copy_one(reader, table, files[i], temp_file, stop) ? 0 : failures + 1;
      }
    } catch (const std::exception&) {
      errors[worker] = std::current_exception();
    }
  };
  std::vector<std::jthread> threads;
  for (std::size_t worker = 1; worker < errors.size(); ++worker)
    threads.push_back(start_thread("a copy", [&, worker](const std::stop_token&) { work(worker); }));
  work(0);
  threads.clear();
  for (const std::exception_ptr& error : errors) {
    if (error) std::rethrow_exception(error);
  }
}

}  // namespace tbhub::agent
