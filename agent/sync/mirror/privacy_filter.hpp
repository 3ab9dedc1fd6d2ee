#pragma once

#include "agent/sync/cache/replica.hpp"
#include "common/protocol/privacy.hpp"

namespace tbhub::agent {

/// Asks the master. It blocks, and throws if there is no answer.
using AskVisibility =
    std::function<std::vector<bool>(protocol::VisibilityQuestion question, const std::stop_token& stop)>;

/// Decides which of its sources' files one board shows. It goes by where each file really lies, whatever
/// links led there, and shows none in a folder of tbhub's before the master has said so. One thread uses it.
class PrivacyFilter {
 public:
  enum class Verdict : std::uint8_t {
    Shown,
    /// It shows, but would not if others could view the board.
    ShownThroughSymlink,
    BehindSymlink,
    /// It is somebody else's, or where it lies is not known yet.
    Private,
    Pending,
  };

  explicit PrivacyFilter(AskVisibility ask) : ask_(std::move(ask)) {}

  /// Call this before judging all files anew. It forgets the folders that the last round did not meet.
  void begin_round();
  Verdict check(const CachedFile& file, const std::string& uri, const ScanSummary& summary,
                const protocol::Privacy& privacy);
  /// Whether a problem with this path of the source may be told. Its message names the path.
  bool may_mention(const std::string& path, const std::string& uri, const ScanSummary& summary,
                   const protocol::Privacy& privacy);
  /// Asks about the folders that are new and, from time to time, about all. Returns whether a verdict may
  /// have changed.
  bool refresh(const std::stop_token& stop);
  /// Rights may have changed, so the next `refresh` asks about all.
  void expire_answers() { confirmed_at_ = {}; }
  /// Why some are unanswered.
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
