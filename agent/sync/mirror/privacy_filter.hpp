#pragma once

#include "agent/sync/cache/replica.hpp"
#include "common/protocol/privacy.hpp"

namespace tbhub::agent {

/// Asks the master which folders an audience may see. The call blocks, and throws if there is no answer.
using AskVisibility =
    std::function<std::vector<bool>(protocol::VisibilityQuestion question, const std::stop_token& stop)>;

/// Decides which of its sources' files one board shows. The filter goes by each file's real path, whatever
/// symlinks led there. It hides a file in one of tbhub's own folders until the master allows it. One thread
/// uses it.
class PrivacyFilter {
 public:
  enum class Verdict : std::uint8_t {
    Shown,
    /// The file shows, but would not if others could view the board.
    ShownThroughSymlink,
    BehindSymlink,
    /// The file is somebody else's, or its real path is not known yet.
    Private,
    /// The master has not answered yet.
    Pending,
  };

  explicit PrivacyFilter(AskVisibility ask) : ask_(std::move(ask)) {}

  /// Call this before checking all files again. It forgets the folders that the last round did not meet.
  void begin_round();
  Verdict check(const CachedFile& file, const std::string& uri, const ScanSummary& summary,
                const protocol::Privacy& privacy);
  /// Returns whether the board may show a problem with this path of the source, as the message names the
  /// path.
  bool may_mention(const std::string& path, const std::string& uri, const ScanSummary& summary,
                   const protocol::Privacy& privacy);
  /// Asks the master about the new folders and, from time to time, about all. Returns whether a verdict may
  /// have changed.
  bool refresh(const std::stop_token& stop);
  /// Makes the next `refresh` ask about all folders, because rights may have changed.
  void expire_answers() { confirmed_at_ = {}; }
  /// Returns why some verdicts are still pending.
  [[nodiscard]] const std::string& problem() const { return problem_; }

 private:
  struct Answer {
    std::optional<bool> is_visible;
    bool is_in_use = false;
  };
  using Answers = std::map<std::string, Answer, std::less<>>;

  bool ask_about(const protocol::Audience& audience, Answers& answers, bool asks_all,
                 const std::stop_token& stop);

  AskVisibility ask_;
  std::map<protocol::Audience, Answers> answers_;
  Time confirmed_at_ = now();
  std::string problem_;
};

}  // namespace tbhub::agent
