#pragma once

#include <map>

#include "agent/index/index_file.hpp"
#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

/// A file that a board should see.
struct Placement {
  /// Where the agent has it.
  std::string file;
  /// As in `CachedFile`.
  std::uint64_t id = 0;
  data::Indexed indexed;
  /// It holds a trial's reported metrics.
  bool is_reported = false;
  /// Which of the board's sources it comes from.
  std::size_t source = 0;
};

/// By path in the tree.
using Layout = std::map<std::string, Placement>;

/// The folder that a board's TensorBoard reads: hard links to the agent's copies, so growth shows at once.
class Tree {
 public:
  /// Takes up the files that are there. `temp_file` is a free name on the same filesystem that TensorBoard
  /// does not see.
  Tree(Path root, Path temp_file);

  struct Result {
    /// A file has changed that TensorBoard's projector, or its Python loader, would not read again.
    bool needs_reload = false;
    /// By path.
    std::map<std::string, std::string> problems;
  };
  /// Makes the tree match the layout. Under the `syncing` folders, it keeps the files from before a
  /// restart.
  Result arrange(const Layout& layout, const Strings& syncing);

 private:
  /// Returns whether that needs a reload.
  bool place(const std::string& path, const Placement& placement);
  void hard_link(const std::string& path, const Placement& placement, bool replaces) const;
  void make_folders_for(const std::string& path) const;

  Path root_;
  Path temp_file_;
  /// The ID of the file at each path, or zero for one from before a restart.
  std::map<std::string, std::uint64_t> shown_;
};

}  // namespace tbhub::agent
