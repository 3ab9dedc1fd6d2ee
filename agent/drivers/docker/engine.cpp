#include "agent/drivers/docker/engine.hpp"
#include "common/base/crypto.hpp"

#include <nlohmann/json.hpp>

namespace tbhub::agent {
namespace {

constexpr Duration kCallLimit = 120s;
constexpr Duration kPullProgressInterval = 2s;

/// Docker's log stream: each frame is a stream number, three zero bytes, a big-endian length and text.
class LogFrames {
 public:
  enum class Stream : std::uint8_t { Out = 1, Err = 2, DockersError = 3 };
  struct Frame {
    Stream stream;
    std::string text;
  };

  std::vector<Frame> feed(std::string_view bytes) {
    constexpr std::size_t kHeaderBytes = 8;
    pending_ += bytes;
    std::vector<Frame> frames;
    std::string_view rest = pending_;
    while (rest.size() >= kHeaderBytes) {
      std::size_t length = 0;
      for (const char byte : rest.substr(4, 4)) length = (length << 8U) | static_cast<unsigned char>(byte);
      if (rest.size() < kHeaderBytes + length) break;
      frames.push_back({static_cast<Stream>(rest.front()), std::string(rest.substr(kHeaderBytes, length))});
      rest.remove_prefix(kHeaderBytes + length);
    }
    pending_.erase(0, pending_.size() - rest.size());
    return frames;
  }

 private:
  std::string pending_;
};

/// Without a tag, Docker would pull every tag.
std::string with_tag(const std::string& image) {
  return image.find_first_of(":@", image.rfind('/') + 1) == std::string::npos ? image + ":latest" : image;
}

std::string auth_header(const protocol::RegistryLogin& login) {
  const std::string text = base64_url(dump_json({{"serveraddress", login.registry},
                                                 {"username", login.username},
                                                 {"password", login.password},
                                                 {"identitytoken", login.identity_token}}));
  // Docker ignores a value that lacks its padding.
  return text + std::string((4 - (text.size() % 4)) % 4, '=');
}

}  // namespace

DockerEngine::DockerEngine(const std::string& socket) : address_{.socket_path = socket} { read_version(); }

void DockerEngine::read_version() const {
  const std::string version = parse_json(http::fetch(address_, {.target = "/version"}).body).at("ApiVersion");
  const Lock lock(mutex_);
  version_prefix_ = "/v" + version;
}

http::Response DockerEngine::call(http::Request request, const http::FetchOptions& options) const {
  request.headers.add("Content-Type", "application/json");
  const auto send = [&, path = request.target] {
    Lock lock(mutex_);
    request.target = version_prefix_ + path;
    lock.unlock();
    return http::fetch(address_, request, options);
  };
  http::Response response = send();
  // Docker may have been upgraded or downgraded while the agent ran.
  if (response.status == 400 && response.body.find("client version") != std::string::npos) {
    read_version();
    response = send();
  }
  if (response.status < 400) return response;
  const Json error = Json::parse(response.body, nullptr, false);
  Code code = Code::FailedPrecondition;
  if (response.status == 404) code = Code::NotFound;
  if (response.status == 409) code = Code::AlreadyExists;
  throw Error(code, "{}", error.is_object() ? error.value("message", "") : response.body);
}

void DockerEngine::ping() const { call({.target = "/_ping"}, {}); }

Json DockerEngine::get(const std::string& path) const {
  return parse_json(call({.target = path}, {.timeout = kCallLimit}).body);
}

Json DockerEngine::find(const std::string& path) const {
  try {
    return get(path);
  } catch (const Error& error) {
    if (error.code() != Code::NotFound) throw;
    return nullptr;
  }
}

Json DockerEngine::labelled(const std::string& path, const Json& labels) const {
  Strings pairs;
  for (auto label = labels.begin(); label != labels.end(); ++label)
    pairs.push_back(label.key() + "=" + label->get<std::string>());
  return get(path + "filters=" + http::percent_encode(dump_json({{"label", pairs}})));
}

void DockerEngine::post(const std::string& path, const Json& body) const {
  call({.method = "POST", .target = path, .body = body.is_null() ? "" : dump_json(body)},
       {.timeout = kCallLimit});
}

void DockerEngine::remove(const std::string& path) const {
  try {
    call({.method = "DELETE", .target = path}, {.timeout = kCallLimit});
  } catch (const Error& error) {
    if (error.code() != Code::NotFound) throw;
  }
}

void DockerEngine::pull(const std::string& image, const protocol::RegistryLogin& login,
                        const Driver::Progress& progress, Duration limit, const std::stop_token& stop) const {
  LineSplitter lines(kMiB);
  Time last_count;
  const auto on_body = [&](std::string_view bytes) {
    for (const std::string& line : lines.feed(bytes)) {
      const Json step = parse_json(line);
      if (step.contains("errorDetail") || step.contains("error"))
        throw Error(Code::FailedPrecondition, "{}",
                    step.value("/errorDetail/message"_json_pointer, step.value("error", "")));
      std::string text = step.value("status", "");
      if (step.contains("id")) text = fmt::format("{}: {}", step["id"].get<std::string>(), text);
      if (const Json detail = step.value("progressDetail", Json::object()); detail.contains("total")) {
        if (now() - last_count < kPullProgressInterval) continue;
        last_count = now();
        text += fmt::format(" {} of {}", format_size(detail.value("current", std::int64_t{0})),
                            format_size(detail["total"]));
      }
      progress(text);
    }
  };
  http::Request request{.method = "POST",
                        .target = "/images/create?fromImage=" + http::percent_encode(with_tag(image))};
  if (!login.registry.empty()) request.headers.add("X-Registry-Auth", auth_header(login));
  call(request, {limit, stop, on_body});
}

void DockerEngine::follow_logs(const std::string& container, LogPosition& position,
                               const Driver::Output& output, const std::stop_token& stop) const {
  const LogPosition start = position;
  LogFrames frames;
  const auto on_body = [&](std::string_view bytes) {
    for (const LogFrames::Frame& frame : frames.feed(bytes)) {
      const std::string_view text = frame.text;
      if (frame.stream == LogFrames::Stream::DockersError)
        throw Error(Code::FailedPrecondition, "{}", trim(text));
      const bool is_out = frame.stream == LogFrames::Stream::Out;
      const std::size_t space = text.find(' ');
      const Time time = parse_time(text.substr(0, space)).value_or(now());
      if (time <= (is_out ? start.out : start.err)) continue;
      Time& reached = is_out ? position.out : position.err;
      reached = std::max(reached, time);
      const std::string_view line = text.substr(space + 1, kMaxOutputLineBytes);
      output(time, line.substr(0, line.find('\n')));
    }
  };
  call({.target = fmt::format("/containers/{}/logs?follow=1&stdout=1&stderr=1&timestamps=1&since={}",
                              container, std::min(start.out, start.err).time_since_epoch() / 1s)},
       {{}, stop, on_body});
}

}  // namespace tbhub::agent
