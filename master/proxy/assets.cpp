#include "master/proxy/assets.hpp"

#include "common/base/crypto.hpp"
#include "common/base/gzip.hpp"
#include "common/base/paths.hpp"
#include "common/http/url.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kPromiseLasts = 60s;
constexpr std::size_t kMaxFiles = 2000;
constexpr std::size_t kPieceBytes = 64 * kKiB;

/// Sends shared bytes in pieces, so that a slow client does not hold a copy of the whole file.
class SharedBody final : public http::BodyStream {
 public:
  explicit SharedBody(std::shared_ptr<const std::string> bytes) : bytes_(std::move(bytes)) {}

  void next(std::function<void(Piece)> deliver) override {
    Piece piece{bytes_->substr(sent_, kPieceBytes)};
    sent_ += piece.bytes.size();
    piece.last = sent_ == bytes_->size();
    deliver(std::move(piece));
  }

 private:
  std::shared_ptr<const std::string> bytes_;
  std::size_t sent_ = 0;
};

}  // namespace

Assets::Key::Key(std::string_view path)
    : hash(path.substr(0, path.find('/'))), name(path.substr(std::min(hash.size() + 1, path.size()))) {
  // Only types that a browser would never show as a page of this origin are shared.
  if (name.ends_with(".js")) media_type = "text/javascript; charset=utf-8";
  if (name.ends_with(".woff2")) media_type = "font/woff2";
}

std::string Assets::Key::url() const {
  return http::percent_encode(fmt::format("{}{}/{}", kSharedAssetPath, hash, name_of(name)));
}

bool Assets::promise(const Key& key, Time time) {
  const Lock lock(mutex_);
  const auto found = files_.find(key.hash);
  if (found == files_.end()) return false;
  found->second.promised_at = time;
  return true;
}

bool Assets::add(const Key& key, std::string_view content, Time time) {
  if (digest(content) != key.hash) return false;
  if (promise(key, time)) return true;
  File file{std::make_shared<const std::string>(gzip(content)), content.size(), time};
  const std::size_t bytes = file.compressed->size();
  const Lock lock(mutex_);
  while (bytes_ + bytes > max_bytes_ || files_.size() >= kMaxFiles) {
    const auto oldest =
        std::ranges::min_element(files_, {}, [](const auto& entry) { return entry.second.promised_at; });
    if (oldest == files_.end() || time - oldest->second.promised_at < kPromiseLasts) return false;
    bytes_ -= oldest->second.compressed->size();
    files_.erase(oldest);
  }
  if (files_.emplace(key.hash, std::move(file)).second) bytes_ += bytes;
  return true;
}

std::shared_ptr<const std::string> Assets::inflated(const Key& key, const File& file) {
  if (auto shared = file.plain.lock()) return shared;
  auto plain = std::make_shared<const std::string>(gunzip(*file.compressed, file.size));
  const Lock lock(mutex_);
  if (const auto found = files_.find(key.hash); found != files_.end()) found->second.plain = plain;
  return plain;
}

http::Response Assets::serve(std::string_view path, bool compressed) {
  const Key key(path);
  Lock lock(mutex_);
  const auto found = files_.find(key.hash);
  if (found == files_.end() || key.media_type.empty())
    throw Error(Code::NotFound, "there is no such file; load the board's page again");
  const File file = found->second;
  lock.unlock();
  http::Response response{.headers = {{"Content-Type", std::string(key.media_type)},
                                      {"Cache-Control", "public, max-age=31536000, immutable"},
                                      {"Vary", "Accept-Encoding"},
                                      // A page of another origin needs this for fonts.
                                      {"Access-Control-Allow-Origin", "*"},
                                      {"X-Content-Type-Options", "nosniff"}}};
  if (compressed) {
    response.headers.add("Content-Encoding", "gzip");
    response.stream = std::make_shared<SharedBody>(file.compressed);
  } else {
    response.stream = std::make_shared<SharedBody>(inflated(key, file));
  }
  return response;
}

}  // namespace tbhub::master
