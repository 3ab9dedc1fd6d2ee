#pragma once

#include <map>
#include <set>

#include "agent/sync/mirror/tree.hpp"

namespace tbhub::agent {

/// Works out which of a source's files for plugins no tab can show, and why.
class PluginNotes {
 public:
  /// Begins a new layout, whose files then come through `add`.
  void clear();
  void add(const std::string& path, const Placement& placement);
  /// `missing_plugins` are the Python packages that the board's TensorBoard lacks.
  [[nodiscard]] Strings notes(const Strings& missing_plugins) const;

 private:
  std::set<std::string> folders_with_profiles_;
  std::set<std::string> folders_with_old_traces_;
  bool has_pytorch_traces_ = false;
  /// Whether each projector config names a checkpoint's tensor, by the ID of its copy. The earlier layout's
  /// answers spare reading the files again.
  std::map<std::uint64_t, bool> configs_;
  std::map<std::uint64_t, bool> earlier_configs_;
};

}  // namespace tbhub::agent
