#pragma once

#include <fstream>

#include "agent/sync/cache/replica.hpp"
#include "agent/sync/mirror/tree.hpp"
#include "agent/sync/sources/local_reader.hpp"
#include "common/base/paths.hpp"
#include "common/events/records.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent {

inline std::string frame_record(std::string_view payload) {
  std::string record;
  events::append_record(record, payload);
  return record;
}

inline void write(const Path& path, const std::string& bytes, std::ios::openmode mode = std::ios::trunc) {
  create_directories(path.parent_path());
  std::ofstream(path, mode | std::ios::binary) << bytes;
}

/// Returns the content of each file under a folder.
inline std::map<std::string, std::string> contents_of(const Path& folder) {
  std::map<std::string, std::string> contents;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file())
      contents[entry.path().lexically_relative(folder)] = read_file(entry.path(), 16 * kMiB);
  }
  return contents;
}

/// Mirrors a folder into a board's tree, a pass at a time and with no thread of its own.
struct Mirrored : TemporaryFolder {
  Mirrored() {
    create_directories(source);
    create_directories(state);
    restart();
  }

  void restart() {
    replica.reset();
    budget.emplace(state / "cache", kGiB);
    replica.emplace(source, "key", *budget, [] {});
    // With a clock that stands still, each poll has the same budget however busy the machine is.
    reader = make_local_reader(
        source, {{allowed}, state, {.is_agents_own = true}}, watcher, [] {}, [] { return Time(); });
    tree.emplace(state / "tree", state / "draft");
    mode = ScanMode::Full;
  }

  struct Result {
    bool needs_reload = false;
    std::string problems;
  };

  Result pass() {
    while (replica->pass(*reader, std::exchange(mode, usual_mode), {selection}, {}).searching) continue;
    Layout layout;
    Strings problems;
    for (const auto& entry : replica->summary().problems) problems.push_back(entry.second);
    for (const CachedFile& file : replica->files(selection)) {
      layout[file.path] = {replica->root() / file.path, file.id};
      if (!file.problem.empty()) problems.push_back(file.problem);
    }
    const Tree::Result arranged = tree->arrange(layout, {});
    for (const auto& entry : arranged.problems) problems.push_back(entry.second);
    return {arranged.needs_reload, join(problems, "\n")};
  }

  [[nodiscard]] std::string copy(const std::string& file) const {
    return read_file(state / "tree" / file, 16 * kMiB);
  }

  [[nodiscard]] Strings files() const {
    Strings found;
    for (const auto& entry : contents_of(state / "tree")) found.push_back(entry.first);
    return found;
  }

  Path allowed = path / "allowed";
  Path source = allowed / "source";
  Path state = allowed / "state";
  Selection selection;
  ScanMode mode = ScanMode::Full;
  ScanMode usual_mode = ScanMode::Poll;
  std::shared_ptr<FileWatcher> watcher;
  std::optional<DiskBudget> budget;
  std::optional<Replica> replica;
  std::unique_ptr<SourceReader> reader;
  std::optional<Tree> tree;
};

}  // namespace tbhub::agent
