#pragma once

#include <atomic>
#include <set>

#include "cli/uploads/progress_line.hpp"
#include "cli/uploads/sender.hpp"

namespace tbhub::cli {

struct UploadOptions {
  std::string folder;
  std::optional<std::string> name;
  std::string workspace;
  bool follow = false;
  bool replace = false;
};

/// One run of `tbhub upload`: it opens the upload, prints the link, sends, and retries.
class UploadSession {
 public:
  /// `is_quiet` leaves the terminal's line to a training.
  UploadSession(ClientOptions client, UploadOptions options, bool is_quiet);

  /// Keeps sending until `following` is stopped, whatever fails meanwhile, and then sends the rest. Returns
  /// whether the master has everything.
  bool run(const std::stop_token& following, const std::stop_token& stop);
  /// Returns when the master last acknowledged something. Any thread may call it.
  [[nodiscard]] Time progressed_at() const { return progressed_at_; }
  /// Whether nothing has failed and the master answers, so that only a slow line keeps the batches waiting.
  [[nodiscard]] bool is_merely_slow() const;

 private:
  /// Asks the master only for what an earlier call has not got.
  Sender& open(const std::stop_token& stop);
  void send(Sender& sender, const LocalLogs::Files& files, const std::stop_token& stop);
  void follow(const std::stop_token& following, const std::stop_token& stop);
  void finish(const std::stop_token& stop);
  void warn(const std::string& text);
  void note_failure(const std::exception& error);

  ClientOptions client_;
  UploadOptions options_;
  bool is_quiet_;
  Path root_;
  LocalLogs logs_;
  std::string id_;
  std::optional<Sender> sender_;
  std::string last_failure_;
  std::atomic<bool> is_failing_ = false;
  /// Something has been left out since the last round began.
  std::atomic<bool> has_warned_ = false;
  std::atomic<Time> progressed_at_ = now();
  Mutex mutex_;
  ProgressLine line_ GUARDED_BY(mutex_);
  std::set<std::string> warnings_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::cli
