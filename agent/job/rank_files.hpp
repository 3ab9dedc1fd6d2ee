#pragma once

#include "agent/job/context.hpp"
#include "agent/job/uploads/uploader.hpp"
#include "common/base/mutex.hpp"

namespace tbhub::agent {

/// Where a rank finds its files.
struct RankPaths {
  std::string output;
  std::string logs;
  /// The folder of files that the agent gives the rank to read.
  std::string control;
  /// This is empty if the rank is not to be traced.
  std::string hook_sockets;
  Strings packages;
  std::vector<protocol::Mount> mounts;
};

constexpr std::string_view kInstallerName = "install_and_run.py";
constexpr std::string_view kAuthorityName = "ca.crt";
constexpr std::string_view kHooksName = "hooks";
constexpr std::string_view kGoogleKeyName = "google-key.json";

/// Returns the account that the job's owner is linked to; else nobody, for an agent that is root; else the
/// agent's own.
Identity job_user(const protocol::UnixAccount& account);
/// The job's logs, or for any rank but the first a folder in them.
protocol::Destination logs_of(const protocol::RankSpec& rank);

/// Deletes what a job has made, however deep or closed. It logs a failure.
void delete_tree(const Path& folder);

/// A rank's folders. A path is written in place. What is for a store lies in the rank's own folder, to be
/// uploaded.
class RankFiles {
 public:
  RankFiles(const RankContext& context, Path folder, protocol::RunJob order)
      : context_(context), folder_(std::move(folder)), order_(std::move(order)), latest_(order_.rank) {}

  /// Makes the folders, and fetches the packages. It may be repeated.
  [[nodiscard]] RankPaths prepare(const std::stop_token& stop) const;
  [[nodiscard]] std::vector<Uploader::Target> upload_targets() const;
  /// Takes the credentials of a later order. Returns whether they differ.
  bool renew(const protocol::RunJob& order);
  /// Moves what is for a store out of the rank's folder, and returns its new place. Only the last few
  /// such are kept.
  [[nodiscard]] Path set_aside() const;

  [[nodiscard]] const Path& folder() const { return folder_; }
  [[nodiscard]] const protocol::RunJob& order() const { return order_; }
  [[nodiscard]] Identity user() const { return job_user(order_.container.account); }

  [[nodiscard]] bool has_hooks() const {
    return !contains(order_.container.environment, "TBHUB_PROFILING=off");
  }
  /// Where the rank's trainers have their sockets, and leave their traces.
  [[nodiscard]] Path hook_folder() const { return hook_folder_in(folder_); }
  [[nodiscard]] static Path hook_folder_in(const Path& folder) { return folder / "hook"; }
  [[nodiscard]] Path make_hook_folder() const;

  /// Opens the rank's own folder of logs.
  [[nodiscard]] Fd open_logs() const { return open_place(logs_of(order_.rank), "logs"); }
  /// Makes a new file, and the folders that lead to it, as the job's user. It follows no link.
  [[nodiscard]] Fd create_in(const Fd& top, const std::string& path) const;
  /// Puts a file in the logs of the whole job, where it appears once it is whole. Returns its size.
  std::int64_t add_to_logs(const std::string& path, const std::function<void(const Fd&)>& fill,
                           const std::stop_token& stop) const;

 private:
  [[nodiscard]] Fd open_place(const protocol::Destination& place, const std::string& name) const;
  [[nodiscard]] std::string fetch(const protocol::Package& package, std::size_t index,
                                  const std::stop_token& stop) const;
  void fill_control() const;
  [[nodiscard]] protocol::RankSpec latest() const;

  const RankContext& context_;
  Path folder_;
  protocol::RunJob order_;
  mutable Mutex mutex_;
  protocol::RankSpec latest_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
