#include "cli/uploads/session.hpp"

#include <nlohmann/json.hpp>

#include "cli/client/arguments.hpp"
#include "cli/client/terminal.hpp"
#include "common/base/pause.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kFollowInterval = 250ms;
constexpr Duration kFirstUploadRetry = 200ms;
constexpr Duration kLongestUploadRetry = 3s;
/// A refusal, such as a full quota, passes only when somebody acts.
constexpr Duration kRefusalRetry = 30s;

/// A user who has too many requests under way is refused only for a moment.
bool passes_by_itself(const std::exception& error) {
  const auto* ours = dynamic_cast<const Error*>(&error);
  return is_transient(error) || (ours != nullptr && ours->code() == Code::ResourceExhausted);
}

}  // namespace

UploadSession::UploadSession(ClientOptions client, UploadOptions options, bool is_quiet)
    : client_(std::move(client)),
      options_(std::move(options)),
      is_quiet_(is_quiet),
      root_(absolute_uri(options_.folder)),
      logs_(root_) {}

bool UploadSession::is_merely_slow() const try {
  return !is_failing_ && !Client(client_).get("/master").empty();
} catch (const std::exception&) {
  return false;
}

void UploadSession::warn(const std::string& text) {
  has_warned_ = true;
  const Lock lock(mutex_);
  line_.clear();
  if (warnings_.insert(text).second) say("tbhub: " + text);
}

void UploadSession::note_failure(const std::exception& error) {
  is_failing_ = true;
  const Lock lock(mutex_);
  line_.clear();
  // A master that is away fails in several ways, and one line for the outage is enough.
  const std::string failure = passes_by_itself(error) ? "away" : error.what();
  if (std::exchange(last_failure_, failure) != failure)
    say(fmt::format("tbhub: {}; trying again", error.what()));
}

Sender& UploadSession::open(const std::stop_token& stop) {
  if (id_.empty()) {
    Json request{{"origin", fmt::format("{}:{}", host_name(), root_.native())}};
    if (options_.name) request["name"] = *options_.name;
    if (!options_.workspace.empty()) request["workspace"] = options_.workspace;
    const Json reply = Client(client_).post("/uploads", request, stop);
    const Json& board = reply.at("tensorboard");
    id_ = board.at("id");
    say(fmt::format("Uploading {} to the board {}", root_.native(), text_of(board.at("name"))));
    client_.json ? print_json(reply) : print(text_of(board.at("url")));
  }
  if (sender_) return *sender_;
  const auto progress = [this](std::int64_t done, std::int64_t total) {
    progressed_at_ = now();
    is_failing_ = false;
    const Lock lock(mutex_);
    if (!is_quiet_) line_.show("Sent", done, total);
  };
  return sender_.emplace(Sender::Setup{client_, root_, id_, options_.replace,
                                       std::bind_front(&UploadSession::warn, this), progress},
                         stop);
}

void UploadSession::send(Sender& sender, const LocalLogs::Files& files, const std::stop_token& stop) {
  for (const std::string& problem : logs_.problems()) warn(problem);
  sender.send(files, stop);
  progressed_at_ = now();
  is_failing_ = false;
  const Lock lock(mutex_);
  line_.clear();
  if (!std::exchange(last_failure_, "").empty()) say("tbhub: the upload has caught up");
}

void UploadSession::follow(const std::stop_token& following, const std::stop_token& stop) {
  for (Duration rest{}; pause(following, rest);) {
    try {
      Sender& sender = open(stop);
      send(sender, last_failure_.empty() ? logs_.poll() : logs_.search(), stop);
      rest = kFollowInterval;
    } catch (const std::exception& error) {
      if (stop.stop_requested()) return;
      // Without a training beside it, a command that cannot begin has nothing to wait for.
      if (id_.empty() && !is_quiet_ && !passes_by_itself(error)) throw;
      note_failure(error);
      rest = passes_by_itself(error) ? std::min(2 * rest + kFirstUploadRetry, kLongestUploadRetry)
                                     : kRefusalRetry;
    }
  }
}

void UploadSession::finish(const std::stop_token& stop) {
  Sender& sender = open(stop);
  has_warned_ = false;
  sender.forgive_all();
  const LocalLogs::Files files = logs_.search();
  send(sender, files, stop);
  // An earlier attempt may have sent everything, and ended before this call.
  const Json upload = Client(client_).post(fmt::format("/uploads/{}/finish", id_), {}, stop);
  if (files.empty()) warn(fmt::format("{} has no event files", quote(root_.native())));
  say(fmt::format("Sent {}. The upload has {} in {} file{}.", format_size(sender.sent_bytes()),
                  format_size(upload.at("bytes")), dump_json(upload.at("files")),
                  upload.at("files") == 1 ? "" : "s"));
}

bool UploadSession::run(const std::stop_token& following, const std::stop_token& stop) try {
  follow(following, stop);
  for (Duration rest = kFirstUploadRetry;; rest = std::min(2 * rest, kLongestUploadRetry)) {
    try {
      finish(stop);
      return !has_warned_;
    } catch (const std::exception& error) {
      if (!passes_by_itself(error)) throw;
      if (!stop.stop_requested()) note_failure(error);
      if (!pause(stop, rest))
        throw Error(Code::Unavailable, "the upload is not complete; the same command resumes it");
    }
  }
} catch (const std::exception& error) {
  warn(error.what());
  return false;
}

}  // namespace tbhub::cli
