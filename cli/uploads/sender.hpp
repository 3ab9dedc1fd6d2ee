#pragma once

#include <deque>

#include "cli/client/client.hpp"
#include "cli/uploads/sent_file.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::cli {

/// Sends an upload what it lacks of a folder, in several batches at once.
class Sender {
 public:
  struct Setup {
    ClientOptions client;
    Path root;
    std::string upload_id;
    bool may_replace = false;
    /// Says why a file is left out.
    std::function<void(const std::string&)> warn;
    /// Is called after each batch, with the bytes that this call of `send` has sent and those that it set out
    /// to.
    std::function<void(std::int64_t done, std::int64_t total)> progress;
  };
  /// Asks the master what the upload has.
  Sender(Setup setup, const std::stop_token& stop);

  /// Returns once the master has acknowledged all of the files that can be sent. After a throw it can be
  /// called again.
  void send(const LocalLogs::Files& files, const std::stop_token& stop);
  /// Has the next call of `send` try the files that were left out.
  void forgive_all();
  [[nodiscard]] std::int64_t sent_bytes() const;

 private:
  struct Work {
    const std::string* path;
    FileStamp stamp;
    SentFile* file;
    /// How often in a row the master has had another version than the one that a piece continued.
    int conflicts = 0;
  };
  void send_until_done(const std::stop_token& stop);
  /// Sends one batch. Returns false if nothing was left to put into it.
  bool send_batch(const Client& client, const std::stop_token& stop);
  std::optional<Work> take_work();
  void take_answer(Work work, const Json& answer, const Json& piece);

  Setup setup_;
  /// Each file is used by the one thread that has taken its work.
  std::map<std::string, SentFile> files_;
  mutable Mutex mutex_;
  std::deque<Work> queue_ GUARDED_BY(mutex_);
  std::exception_ptr failure_ GUARDED_BY(mutex_);
  Strings refusals_ GUARDED_BY(mutex_);
  std::int64_t sent_bytes_ GUARDED_BY(mutex_) = 0;
  std::int64_t done_ GUARDED_BY(mutex_) = 0;
  std::int64_t total_ GUARDED_BY(mutex_) = 0;
};

}  // namespace tbhub::cli
