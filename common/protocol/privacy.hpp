#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "common/base/fields.hpp"
#include "common/base/text.hpp"

/// What a board leaves out of its sources. The agent finds the folders that tbhub may have laid out for
/// somebody, by their names alone, and asks the master which of them the board may show.
namespace tbhub::protocol {

constexpr std::string_view kVisibilityPath = "/agent-visibility";
constexpr std::size_t kMaxFoldersPerQuestion = 2000;

/// Where each user has a folder for jobs' outputs: so many levels under a root. The root is empty if there is
/// none.
struct PersonalFolders {
  std::string root;
  int depth = 0;

  /// Returns the personal folder that holds the path, or nothing.
  [[nodiscard]] std::string_view holding(std::string_view path) const;
  bool operator==(const PersonalFolders&) const = default;
};
TBHUB_FIELDS(PersonalFolders, root, depth)

/// For whom a source is read.
struct Audience {
  /// All of these users must have the right to see a folder.
  std::vector<int> user_ids;
  /// The experiment that the source is. Its own folders always show.
  int experiment_id = 0;

  auto operator<=>(const Audience&) const = default;
};
TBHUB_FIELDS(Audience, user_ids, experiment_id)

struct Privacy {
  Audience audience;
  PersonalFolders personal;
  /// Others than the audience can view the board, so it follows no link out of the source.
  bool is_confined = false;

  bool operator==(const Privacy&) const = default;
};
TBHUB_FIELDS(Privacy, audience, personal, is_confined)

/// The answer is a list of truth values, one for each folder.
struct VisibilityQuestion {
  std::string allocation_id;
  Audience audience;
  Strings folders;
};
TBHUB_FIELDS(VisibilityQuestion, allocation_id, audience, folders)
std::string encode(const VisibilityQuestion& question);
VisibilityQuestion decode_visibility_question(std::string_view text);
std::vector<bool> decode_visibility_answer(std::string_view text);

/// The deepest folder, of the path and those above it, that is named like an experiment's, a job's or a
/// user's. Nothing if there is none, and then no question is needed.
std::string_view deepest_owned_folder(std::string_view path, const PersonalFolders& personal);
bool is_uuid(std::string_view name);

}  // namespace tbhub::protocol
