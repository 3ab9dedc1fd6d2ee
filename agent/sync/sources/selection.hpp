#pragma once

#include <optional>
#include <set>

#include "common/base/text.hpp"

namespace tbhub::agent {

/// The part of a source that a board shows. Paths are relative to the source.
struct Selection {
  /// `*` stays within a folder's name, and `**` stands for any number of folders.
  std::string glob;
  /// A pattern matches a run by any series of whole folder names in its name.
  Strings include;
  Strings exclude;
  /// If set, only these folders at the top.
  std::optional<std::set<std::string, std::less<>>> folders;
  /// A path of the operator's whose links the board needs resolved. Only a source's own thread may wait for
  /// that.
  std::string personal_root;

  [[nodiscard]] bool holds(std::string_view file) const;
  [[nodiscard]] bool may_hold(std::string_view folder) const;
  [[nodiscard]] bool narrows() const { return !glob.empty() || !include.empty() || !exclude.empty(); }
  bool operator==(const Selection&) const = default;
};

/// What all the boards on a source want of it.
struct WantedFiles {
  std::vector<Selection> selections;
  /// The files that projector configs name.
  std::set<std::string, std::less<>> assets;

  /// Whether it is a kind of file that TensorBoard reads.
  [[nodiscard]] bool lists(std::string_view file) const;
  [[nodiscard]] bool holds(std::string_view file) const;
  [[nodiscard]] bool may_hold(std::string_view folder) const;
};

}  // namespace tbhub::agent
