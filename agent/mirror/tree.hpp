#pragma once

#include <map>

#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// A file that a board should see.
struct Placement {
  /// Where the agent has it.
  std::string file;
  /// As in `CachedFile`.
  std::uint64_t id = 0;
  std::int64_t bytes = 0;
  bool busy = false;
  /// It shares no tag with the other files of its run, so their order does not matter.
  bool stands_apart = false;
};

/// By path in the tree.
using Layout = std::map<std::string, Placement>;

/// The folder that a board's TensorBoard reads: hard links to the agent's copies, so growth shows at once.
class Tree {
 public:
  /// Takes up the files that are there. `draft` is a free name on the same filesystem that TensorBoard does
  /// not see.
  Tree(Path root, Path draft);

  struct Result {
    /// Something other than growth at a run's end happened, which a running loader would get wrong.
    bool needs_reload = false;
    /// By path.
    std::map<std::string, std::string> problems;
  };
  /// Makes the tree match the layout. Under the `unsettled` folders, it keeps the files from before a
  /// restart.
  Result arrange(const Layout& layout, const Strings& unsettled);

 private:
  struct Shown {
    /// Zero for a file from before a restart.
    std::uint64_t id = 0;
    std::int64_t bytes = 0;
    bool stands_apart = false;
  };

  /// Returns whether the loader must start afresh.
  bool place(const std::string& path, const Placement& placement);
  void link(const std::string& path, const Placement& placement, bool replaces) const;
  void make_folders_for(const std::string& path) const;
  [[nodiscard]] bool has_later_events(const std::string& path) const;

  Path root_;
  Path draft_;
  std::map<std::string, Shown> shown_;
};

}  // namespace tbhub::agent
