#pragma once

#include "agent/mirror/tree.hpp"

namespace tbhub::agent {

/// TensorBoard's loader keeps every event file open, and dies when it can open no more. For a board with
/// too many, such as one file for each flush, this puts each run's files end to end in one.
class Joiner {
 public:
  /// `folder` is for the joined files, on the tree's filesystem.
  Joiner(Path folder, std::size_t max_open_files)
      : folder_(std::move(folder)), max_open_files_(max_open_files) {}

  /// Leaves a layout with few files as it is. Adds to `problems`, by path, what it has to leave out.
  Layout apply(Layout layout, std::map<std::string, std::string>& problems);

 private:
  struct Part {
    std::uint64_t id = 0;
    std::int64_t bytes = 0;
  };
  struct Joined {
    Placement placement;
    std::vector<Part> parts;
  };

  void catch_up(Joined& joined, const std::vector<const Placement*>& files) const;

  Path folder_;
  std::size_t max_open_files_;
  /// Once set it stays, since each switch costs a reload.
  bool joins_ = false;
  /// By run.
  std::map<std::string, Joined> joined_;
};

/// How many event files a board on this agent can have open.
std::size_t max_open_event_files();

}  // namespace tbhub::agent
