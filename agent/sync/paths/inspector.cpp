#include "agent/sync/paths/inspector.hpp"

#include <fmt/core.h>

#include <map>

#include "agent/sync/paths/browsing.hpp"
#include "agent/sync/paths/deletion.hpp"
#include "agent/sync/paths/reading.hpp"
#include "agent/sync/stores/bucket.hpp"
#include "common/base/log.hpp"
#include "common/base/mutex.hpp"
#include "common/base/paths.hpp"
#include "common/base/thread.hpp"
#include "common/base/time.hpp"

namespace tbhub::agent {
namespace {

constexpr std::size_t kMaxChecks = 1024;
/// Once a check of a path has taken this long, further checks of that path fail at once until it ends.
constexpr Duration kHungAfter = 1s;

}  // namespace

struct Inspector::Shared {
  protocol::PathStatus run_check(const std::string& path,
                                 const std::function<protocol::PathStatus(const std::string&)>& check) {
    Lock lock(mutex);
    const auto oldest = checks.lower_bound(path);
    if (oldest != checks.end() && oldest->first == path && now() - oldest->second > kHungAfter) {
      return {protocol::PathState::Unreadable,
              fmt::format("the filesystem of {} is busy or does not answer", quote(path))};
    }
    const auto entry = checks.emplace(path, now());
    lock.unlock();
    protocol::PathStatus status;
    try {
      status = check(path);
    } catch (const std::exception& error) {
      status = {protocol::PathState::Unreadable, error.what()};
    }
    lock.lock();
    checks.erase(entry);
    return status;
  }

  Mutex mutex;
  std::multimap<std::string, Time> checks GUARDED_BY(mutex);
  std::function<void(const protocol::Answer&)> reply GUARDED_BY(mutex);
};

Inspector::Inspector(std::string hidden, std::shared_ptr<SharedRclone> rclone,
                     std::function<void(const protocol::Answer&)> reply)
    : hidden_(std::move(hidden)), rclone_(std::move(rclone)), shared_(std::make_shared<Shared>()) {
  const Lock lock(shared_->mutex);
  shared_->reply = std::move(reply);
}

Inspector::~Inspector() {
  const Lock lock(shared_->mutex);
  shared_->reply = nullptr;
}

void Inspector::handle(const protocol::Stat& stat) {
  start(stat.request_id, stat.paths,
        [rules = PathRules{stat.allowed_paths, hidden_, stat.account}](const std::string& path) {
          return check_path(path, rules);
        });
}

void Inspector::handle(const protocol::DeleteFolder& deletion) {
  start(deletion.request_id, {deletion.root + "/" + deletion.folder + "/"},
        [deletion, rclone = rclone_,
         rules = PathRules{deletion.allowed_paths, hidden_, deletion.account}](const std::string& /*path*/) {
          if (deletion.root.starts_with('/')) return delete_folder(deletion.root, deletion.folder, rules);
          Bucket(rclone, deletion.store, deletion.root).delete_folder(deletion.folder);
          return protocol::PathStatus{protocol::PathState::Deleted};
        });
}

void Inspector::handle(const protocol::Browse& browse) {
  // A listing is tracked under its own name, so that a long one does not make a launch on that path look
  // hung.
  start(browse.request_id, {join_path(browse.uri, "*")},
        [browse, rclone = rclone_,
         rules = PathRules{browse.allowed_paths, hidden_, browse.account}](const std::string& /*path*/) {
          if (browse.uri.starts_with('/')) return browse_folder(browse.uri, browse.beginning, rules);
          Bucket bucket(rclone, browse.store, browse.uri);
          return browse_bucket(bucket, browse.beginning);
        });
}

void Inspector::handle(const protocol::ReadFile& question) {
  start(question.request_id,
        {fmt::format("{}@{}", join_path(question.root, question.path), question.request_id)},
        [question, rclone = rclone_,
         rules = PathRules{question.allowed_paths, hidden_, question.account}](const std::string& /*path*/) {
          if (question.root.starts_with('/')) return read_piece(question, rules);
          Bucket bucket(rclone, question.store, question.root);
          return read_piece(question, bucket);
        });
}

void Inspector::start(std::int64_t request_id, Strings paths,
                      std::function<protocol::PathStatus(const std::string&)> check) {
  if (const Lock lock(shared_->mutex); shared_->checks.size() >= kMaxChecks) {
    log::warning("{} looks at paths have not returned; is a filesystem hung?", kMaxChecks);
    return;
  }
  start_thread("a check of a path", [shared = shared_, request_id, asked = std::move(paths),
                                     how = std::move(check)](const std::stop_token&) {
    protocol::Answer reply{request_id};
    for (const std::string& path : asked) reply.paths.push_back(shared->run_check(path, how));
    const Lock lock(shared->mutex);
    if (shared->reply) shared->reply(reply);
  }).detach();
}

}  // namespace tbhub::agent
