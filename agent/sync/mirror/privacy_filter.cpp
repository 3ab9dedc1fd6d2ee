#include "agent/sync/mirror/privacy_filter.hpp"

#include <fmt/format.h>

#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

/// The master repeats a board's order when its owner's rights change. This expiry covers other users' rights.
constexpr Duration kAnswerLifetime = 30s;

/// A board may always see its own experiment's folder, so most boards on an experiment never ask the master.
bool is_own_experiments(std::string_view folder, const protocol::Audience& audience) {
  return audience.experiment_id != 0 && parse_integer(name_of(folder)) == audience.experiment_id &&
         folder_of(folder).ends_with("/tensorboard/experiment");
}

}  // namespace

void PrivacyFilter::begin_round() {
  for (auto& [audience, answers] : answers_) {
    std::erase_if(answers, [](const auto& entry) { return !entry.second.is_in_use; });
    for (auto& [folder, answer] : answers) answer.is_in_use = false;
  }
}

PrivacyFilter::Verdict PrivacyFilter::check(const CachedFile& file, const std::string& uri,
                                            const ScanSummary& summary, const protocol::Privacy& privacy) {
  if (!file.real_path) return Verdict::Private;
  std::string where = file.real_path->empty() ? join_path(uri, file.path) : *file.real_path;
  const bool leaves_source =
      !file.real_path->empty() &&
      !is_within(where, summary.real_paths.source.empty() ? uri : summary.real_paths.source);
  if (leaves_source && privacy.is_confined) return Verdict::BehindSymlink;

  // The master knows the users' folders by the operator's path, which may lead through symlinks.
  if (const std::string& root = privacy.personal.root; root.starts_with('/') && uri.starts_with('/')) {
    const auto real_root = summary.real_paths.personal_roots.find(root);
    if (real_root == summary.real_paths.personal_roots.end()) return Verdict::Private;
    if (is_within(where, real_root->second)) where.replace(0, real_root->second.size(), root);
  }
  if (const std::string_view folder = protocol::deepest_owned_folder(folder_of(where), privacy.personal);
      !folder.empty() && !is_own_experiments(folder, privacy.audience)) {
    Answer& answer = answers_[privacy.audience][std::string(folder)];
    answer.is_in_use = true;
    if (!answer.is_visible) return Verdict::Pending;
    if (!*answer.is_visible) return Verdict::Private;
  }
  return leaves_source ? Verdict::ShownThroughSymlink : Verdict::Shown;
}

bool PrivacyFilter::may_mention(const std::string& path, const std::string& uri, const ScanSummary& summary,
                                const protocol::Privacy& privacy) {
  return path.empty() ||
         check({.path = path + "/", .real_path = ""}, uri, summary, privacy) == Verdict::Shown;
}

bool PrivacyFilter::refresh(const std::stop_token& stop) {
  const bool asks_all = now() - confirmed_at_ >= kAnswerLifetime;
  if (asks_all) confirmed_at_ = now();
  bool changed = false;
  std::string problem;
  try {
    for (auto& [audience, answers] : answers_)
      changed = ask_about(audience, answers, asks_all, stop) || changed;
  } catch (const std::exception& error) {
    // The master's earlier answers stay in force meanwhile.
    problem = fmt::format("cannot ask the master whose some folders are, so they do not show yet: {}",
                          error.what());
    changed = true;
  }
  problem_ = std::move(problem);
  return changed;
}

bool PrivacyFilter::ask_about(const protocol::Audience& audience, Answers& answers, bool asks_all,
                              const std::stop_token& stop) {
  bool changed = false;
  for (auto next = answers.begin(); next != answers.end();) {
    Strings folders;
    for (; next != answers.end() && folders.size() < protocol::kMaxFoldersPerQuestion; ++next) {
      if (asks_all || !next->second.is_visible) folders.push_back(next->first);
    }
    if (folders.empty()) break;
    const std::vector<bool> said = ask_({.audience = audience, .folders = folders}, stop);
    for (std::size_t i = 0; i < folders.size(); ++i) {
      const bool is_visible = said.at(i);
      changed = std::exchange(answers.at(folders[i]).is_visible, is_visible) != is_visible || changed;
    }
  }
  return changed;
}

}  // namespace tbhub::agent
