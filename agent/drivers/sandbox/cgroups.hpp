#pragma once

#include <optional>

#include "common/base/files.hpp"

namespace tbhub::agent {

/// A part of the host's control groups in which the agent may make one for each board, to limit its memory.
class MemoryCgroups {
 public:
  /// Returns nothing if the host has delegated no such part. With version 1 of cgroups, that part is the
  /// agent's own memory cgroup. With version 2 it is the parent of the agent's, because a cgroup that holds a
  /// process cannot give its children limits.
  static std::optional<MemoryCgroups> find_delegated();

  void create(const std::string& id, std::int64_t memory_bytes) const;
  /// A process joins the board's cgroup by writing `0` to this file.
  [[nodiscard]] Path members_file(const std::string& id) const { return folder_of(id) / "cgroup.procs"; }
  [[nodiscard]] bool has_run_out_of_memory(const std::string& id) const;
  /// Waits a moment for the board's killed processes to leave. Throws if they do not.
  void remove(const std::string& id) const;

 private:
  MemoryCgroups(Path parent, bool is_version_2) : parent_(std::move(parent)), is_version_2_(is_version_2) {}
  [[nodiscard]] Path folder_of(const std::string& id) const { return parent_ / ("tbhub-" + id); }

  Path parent_;
  bool is_version_2_;
};

}  // namespace tbhub::agent
