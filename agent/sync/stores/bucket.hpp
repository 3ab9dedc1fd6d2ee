#pragma once

#include <atomic>
#include <functional>
#include <vector>

#include "agent/sync/stores/rclone.hpp"
#include "common/base/mutex.hpp"
#include "common/protocol/store.hpp"

namespace tbhub::agent {

struct ListedObject {
  /// The key is relative to the bucket's URI.
  std::string key;
  bool is_folder = false;
  std::int64_t size = 0;
  Time modified_at;
  std::string hash;
};

struct ListRequest {
  std::string folder;
  bool deep = false;
  /// Asks for hashes. S3 then needs an extra request for each object that was uploaded in parts.
  bool hashes = false;
  /// Only the files that match these rclone patterns are returned, so that no memory is spent on the others.
  Strings patterns;
};

struct ListReply {
  std::vector<ListedObject> objects;
  /// The number of keys includes those that the patterns left out.
  std::int64_t keys = 0;
  std::int64_t pages = 1;
};

/// Adds to the agent's metric of store requests.
void count_store_requests(std::int64_t count);

/// The objects under one URI. Calls block, may come from many threads, and throw errors written for
/// the board's owner.
class Bucket {
 public:
  Bucket(std::shared_ptr<SharedRclone> rclone, protocol::Store store, std::string uri);

  ListReply list(const ListRequest& request, const std::stop_token& stop);
  /// Returns the object with its hash, if it has one.
  std::optional<ListedObject> look_up(const std::string& key, const std::stop_token& stop);
  /// Returns false if there is no such object.
  bool read(const std::string& key, std::int64_t offset, std::int64_t length,
            const std::function<void(std::string_view)>& take, const std::stop_token& stop);
  /// Uploads what the file holds now.
  void write(const std::string& key, const Fd& file, const std::stop_token& stop);
  void delete_folder(const std::string& folder);

  [[nodiscard]] const std::string& uri() const { return uri_; }
  /// Returns how many requests this bucket has sent to the store.
  [[nodiscard]] std::int64_t requests() const { return requests_; }

 private:
  void count(std::int64_t requests);
  Rclone& rclone();
  std::string filesystem(const std::stop_token& stop, std::string_view options = "");
  [[noreturn]] void fail(const http::Response& response, const std::string& key);

  std::shared_ptr<SharedRclone> shared_rclone_;
  Mutex mutex_;
  std::shared_ptr<Rclone> rclone_ GUARDED_BY(mutex_);
  protocol::Store store_;
  std::string uri_;
  protocol::ObjectUri parts_;
  std::atomic<std::int64_t> requests_ = 0;
};

}  // namespace tbhub::agent
