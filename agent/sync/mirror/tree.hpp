#pragma once

#include <map>

#include "agent/index/index_file.hpp"
#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// A file that a board should see.
struct Placement {
  /// The path of the agent's copy.
  std::string file;
  /// See `Copy::id`.
  std::uint64_t id = 0;
  data::Indexed indexed;
  /// True if the file holds a trial's reported metrics.
  bool is_reported = false;
  /// The position of the file's source among the board's sources.
  std::size_t source = 0;
};

/// A board's files, by their paths in the tree.
using Layout = std::map<std::string, Placement>;

/// The folder that a board's TensorBoard reads. It holds hard links to the agent's copies, so growth shows at
/// once.
class Tree {
 public:
  /// Adopts the files that are already under `root`. `temp_file` is an unused name on the same filesystem,
  /// which TensorBoard does not see.
  Tree(Path root, Path temp_file);

  struct Result {
    /// True if a file has changed that TensorBoard's projector, or its Python loader, would not read again.
    bool needs_reload = false;
    /// The problems are keyed by path.
    std::map<std::string, std::string> problems;
  };
  /// Makes the tree match the layout. Under the `syncing` folders, it keeps the files from before a
  /// restart.
  Result arrange(const Layout& layout, const Strings& syncing);

 private:
  /// Returns whether the change needs a reload.
  bool place(const std::string& path, const Placement& placement);
  void hard_link(const std::string& path, const Placement& placement, bool replaces) const;
  void make_folders_for(const std::string& path) const;

  Path root_;
  Path temp_file_;
  /// The ID of the file at each path, or zero for one from before a restart.
  std::map<std::string, std::uint64_t> shown_;
};

}  // namespace tbhub::agent
