#include "agent/link/link.hpp"

#include "common/base/crypto.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/http/tunnel.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kFirstRetry = 50ms;
constexpr Duration kLongestRetry = 1s;
constexpr Duration kFeedLimit = 5min;
/// A pod's link, which is to its agent, stays up when the master freezes.
constexpr Duration kFeedSilenceLimit = 20s;
constexpr Duration kVisibilityLimit = 5s;

bool is_refusal(const Error& error) {
  return error.code() == Code::Unauthenticated || error.code() == Code::PermissionDenied ||
         error.code() == Code::InvalidArgument;
}

/// The jitter keeps a cluster's agents from all dialling a restarted master at once.
Duration with_jitter(Duration delay) { return delay * (50 + random_below(51)) / 100; }

}  // namespace

Link::Link(std::vector<http::Address> masters, const AgentIdentity& identity, const Path& state_dir)
    : masters_(std::move(masters)), enrolment_(identity, state_dir) {
  for (int count = 0; http::Address& master : masters_) {
    if (!master.trust.fingerprint.empty()) continue;
    master = {.host = master.host,
              .port = master.port,
              .tls = true,
              .tunnel = std::make_shared<http::Tunnel>(master, std::string(protocol::kTunnelPath),
                                                       state_dir / fmt::format("tunnel-{}.sock", ++count))};
  }
  request_.target = protocol::kLinkPath;
  request_.headers.add("Authorization", "Bearer " + identity.token);
  request_.headers.add(protocol::kVersionHeader, std::to_string(protocol::kVersion));
  request_.headers.add(protocol::kAgentIdHeader, identity.agent_id);
  request_.headers.add(protocol::kAgentKeyHeader, identity.key);
  request_.headers.add(protocol::kInstanceHeader, random_uuid());
  request_.headers.add(protocol::kPoolHeader, identity.pool);
}

void Link::run(const Handlers& handlers, const std::stop_token& stop) {
  bool ever_accepted = false;
  Duration delay = kFirstRetry;
  Strings last_problems(masters_.size());
  const auto note_problem = [&](const std::string& problem) {
    if (!stop.stop_requested() && std::exchange(last_problems[turn_], problem) != problem)
      log::warning("{}; trying again", problem);
  };
  const http::ChannelEvents events{
      .opened =
          [&](std::shared_ptr<http::Channel> channel) {
            log::info("connected to the master at {}", masters_[turn_].authority());
            ever_accepted = true;
            std::ranges::fill(last_problems, "");
            channel->send(protocol::encode(handlers.hello()));
            set_channel(std::move(channel));
          },
      .received =
          [&](std::string_view text) {
            const protocol::MasterMessage message = protocol::decode_master_message(text);
            if (const auto* welcome = std::get_if<protocol::Welcome>(&message)) require_latest(*welcome);
            handlers.receive(message);
          },
      .closed = [&](const std::string& reason) { note_problem("lost the master: " + reason); }};
  do {
    const Time dialled = now();
    try {
      dial(events, stop);
    } catch (const Error& error) {
      if (!ever_accepted && is_refusal(error))
        throw Error(error.code(), "the master refused this agent: {}", error.what());
      note_problem(error.what());
    }
    set_channel(nullptr);
    handlers.lost();
    turn_ = (turn_ + 1) % masters_.size();
    delay = now() - dialled > kLongestRetry ? kFirstRetry : std::min(2 * delay, kLongestRetry);
  } while (pause(stop, with_jitter(delay)));
}

void Link::dial(const http::ChannelEvents& events, const std::stop_token& stop) {
  const http::Address& master = masters_[turn_];
  try {
    if (master.tunnel) enrolment_.complete(master, stop);
    http::dial_channel(trusted_master(), request_, events, stop);
  } catch (const http::UntrustedCertificate&) {
    if (!master.tunnel) throw;
    throw enrolment_.other_cluster(master);
  }
}

http::Address Link::trusted_master() const {
  http::Address master = masters_[turn_];
  if (!master.tunnel) return master;
  master.trust.authority = enrolment_.authority();
  if (master.trust.authority.empty())
    throw Error(Code::Unavailable, "the agent has not reached its master yet");
  return master;
}

void Link::require_latest(const protocol::Welcome& welcome) {
  if (welcome.epoch < epoch_)
    throw Error(Code::FailedPrecondition, "another master has taken its place as the leader");
  epoch_ = welcome.epoch;
}

void Link::set_channel(std::shared_ptr<http::Channel> channel) {
  Lock lock(mutex_);
  channel_ = std::move(channel);
  const std::stop_source ended = std::exchange(connection_, {});
  lock.unlock();
  ended.request_stop();
}

void Link::send(const protocol::AgentMessage& message) {
  std::string text = protocol::encode(message);
  const Lock lock(mutex_);
  if (channel_) channel_->send(std::move(text));
}

bool Link::is_up() const {
  const Lock lock(mutex_);
  return channel_ != nullptr;
}

http::Address Link::adopt_request(http::Request& request) const {
  http::Address master = trusted_master();
  for (const http::Header& header : request_.headers) request.headers.set(header.name, header.value);
  request.headers.set("Host", master.authority());
  return master;
}

http::Response Link::post(std::string_view path, std::string body, http::FetchOptions options) const {
  Lock lock(mutex_);
  if (!channel_) throw Error(Code::Unavailable, "the agent is not connected to the master");
  const std::stop_token connection = connection_.get_token();
  lock.unlock();
  const std::stop_source either;
  const auto cancel = [&either] { either.request_stop(); };
  const std::stop_callback on_loss(connection, cancel);
  const std::stop_callback on_stop(std::exchange(options.stop, either.get_token()), cancel);
  http::Response response = http::fetch(
      trusted_master(),
      {.method = "POST", .target = std::string(path), .headers = request_.headers, .body = std::move(body)},
      options);
  if (response.status != 200) throw http::error_of(response);
  return response;
}

void Link::fetch_feed(const protocol::FeedRequest& request,
                      const std::function<void(const protocol::TrialUpdate&)>& take,
                      const std::stop_token& stop) const {
  protocol::FeedDecoder decoder;
  std::ignore = post(protocol::kFeedPath, protocol::encode(request),
                     {.timeout = kFeedLimit,
                      .stop = stop,
                      .on_body = [&](std::string_view bytes) { decoder.feed(bytes, take); },
                      .silence_timeout = kFeedSilenceLimit});
}

std::vector<bool> Link::ask_visibility(const protocol::VisibilityQuestion& question,
                                       const std::stop_token& stop) const {
  return protocol::decode_visibility_answer(
      post(protocol::kVisibilityPath, protocol::encode(question), {kVisibilityLimit, stop}).body);
}

std::string Link::fetch_batch(const std::string& batch_id, const std::stop_token& stop) const {
  return post(protocol::kBatchPath, batch_id,
              {.timeout = kFeedLimit, .stop = stop, .silence_timeout = kFeedSilenceLimit})
      .body;
}

}  // namespace tbhub::agent
