#pragma once

#include <optional>
#include <set>

#include "common/base/text.hpp"

namespace tbhub::agent {

/// The part of a source that a board shows. Paths are relative to the source.
struct Selection {
  /// In the glob, `*` stays within a folder's name, and `**` stands for any number of folders.
  std::string glob;
  /// A pattern matches a run if it matches any series of whole folder names in the run's name.
  Strings include;
  Strings exclude;
  /// If this is set, only these top-level folders are selected.
  std::optional<std::set<std::string, std::less<>>> folders;
  /// The operator's root of the users' folders, whose real path the privacy filter needs. The reader resolves
  /// it, because only a source's own thread may wait for a filesystem.
  std::string personal_root;

  [[nodiscard]] bool holds(std::string_view file) const;
  [[nodiscard]] bool may_hold(std::string_view folder) const;
  [[nodiscard]] bool narrows() const { return !glob.empty() || !include.empty() || !exclude.empty(); }
  bool operator==(const Selection&) const = default;
};

/// The files that any board on a source wants.
struct WantedFiles {
  std::vector<Selection> selections;
  /// The files that projector configs name.
  std::set<std::string, std::less<>> assets;

  /// Returns whether the file is of a kind that TensorBoard reads.
  [[nodiscard]] bool lists(std::string_view file) const;
  [[nodiscard]] bool holds(std::string_view file) const;
  [[nodiscard]] bool may_hold(std::string_view folder) const;
};

}  // namespace tbhub::agent
