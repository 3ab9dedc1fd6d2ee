#pragma once

#include <map>
#include <memory>

#include "common/base/mutex.hpp"
#include "common/http/message.hpp"

namespace tbhub::master {

/// This path is served at every host of the site.
constexpr std::string_view kSharedAssetPath = "/static/tensorboard/";

/// TensorBoard's scripts and fonts, compressed, under URLs that hold their hash and no board. The hash is
/// worked out here, so whatever a board sends can only ever be found under its own.
class Assets {
 public:
  static constexpr std::size_t kMaxFileBytes = std::size_t{16} * 1024 * 1024;

  /// Parses `HASH/NAME`. The media type follows from the name, and is empty for a file that is not shared.
  struct Key {
    explicit Key(std::string_view path);
    [[nodiscard]] std::string url() const;

    std::string hash;
    std::string name;
    std::string_view media_type;
  };

  explicit Assets(std::size_t max_bytes = std::size_t{64} * 1024 * 1024) : max_bytes_(max_bytes) {}

  /// Returns whether the file is cached, and if so keeps it long enough for a browser to fetch it.
  bool promise(const Key& key, Time time);
  /// Caches the file and promises it. Returns false if the content does not match the key, or there is no
  /// room. Blocks.
  bool add(const Key& key, std::string_view content, Time time);
  /// May block to decompress the file.
  http::Response serve(std::string_view path, bool compressed);

 private:
  struct File {
    std::shared_ptr<const std::string> compressed;
    std::size_t size = 0;
    Time promised_at;
    /// The decompressed file exists only while clients without gzip are reading it.
    std::weak_ptr<const std::string> plain;
  };

  std::shared_ptr<const std::string> inflated(const Key& key, const File& file);

  std::size_t max_bytes_;
  Mutex mutex_;
  std::map<std::string, File> files_ GUARDED_BY(mutex_);
  std::size_t bytes_ GUARDED_BY(mutex_) = 0;
};

}  // namespace tbhub::master
