#pragma once

#include <atomic>
#include <stop_token>

#include "agent/link/enrolment.hpp"
#include "common/base/mutex.hpp"
#include "common/protocol/feed.hpp"
#include "common/protocol/messages.hpp"

namespace tbhub::agent {

/// The agent's WebSocket to the leading master. Any master leads there.
class Link {
 public:
  /// All three run on the link's thread, and must not block.
  struct Handlers {
    std::function<protocol::Hello()> hello;
    std::function<void(const protocol::MasterMessage&)> receive;
    std::function<void()> lost;
  };

  /// A master that is known by its fingerprint, as a pod knows its agent, is dialled directly. Any other is
  /// reached through a tunnel.
  Link(std::vector<http::Address> masters, const AgentIdentity& identity, const Path& state_dir);

  /// Dials, and dials again for ever, until asked to stop. Throws if the master refuses this agent before
  /// it has ever accepted it: that is a mistake in the config, which waiting would not mend.
  void run(const Handlers& handlers, const std::stop_token& stop);
  /// Any thread may call it. The message is dropped while the link is down.
  void send(const protocol::AgentMessage& message);

  /// Blocks, on a connection of its own, so that a large experiment does not hold up the link.
  void fetch_feed(const protocol::FeedRequest& request,
                  const std::function<void(const protocol::TrialUpdate&)>& take,
                  const std::stop_token& stop) const;
  /// Blocks in the same way.
  [[nodiscard]] std::vector<bool> ask_visibility(const protocol::VisibilityQuestion& question,
                                                 const std::stop_token& stop) const;
  /// Blocks in the same way.
  [[nodiscard]] std::string fetch_batch(const std::string& batch_id, const std::stop_token& stop) const;
  /// Gives a sidecar's request for the feed or for visibility this agent's identity, and returns where to
  /// send it.
  http::Address adopt_request(http::Request& request) const;
  /// The certificate of the cluster's authority. Empty until the link has first been up.
  [[nodiscard]] std::string authority() const { return enrolment_.authority(); }
  [[nodiscard]] bool is_up() const;

 private:
  void dial(const http::ChannelEvents& events, const std::stop_token& stop);
  /// Returns the address to which secrets may be sent. Throws while the authority is unknown.
  [[nodiscard]] http::Address trusted_master() const;
  /// Throws unless the request succeeds. The request ends with the link, because a master that has frozen
  /// would never answer.
  [[nodiscard]] http::Response post(std::string_view path, std::string body,
                                    http::FetchOptions options) const;
  void set_channel(std::shared_ptr<http::Channel> channel);

  /// Throws if a later leader has spoken already.
  void require_latest(const protocol::Welcome& welcome);

  std::vector<http::Address> masters_;
  Enrolment enrolment_;
  std::atomic<std::size_t> turn_ = 0;
  std::int64_t epoch_ = 0;
  http::Request request_;
  mutable Mutex mutex_;
  std::shared_ptr<http::Channel> channel_ GUARDED_BY(mutex_);
  /// A stop is requested here when that channel has ended.
  std::stop_source connection_ GUARDED_BY(mutex_);
};

}  // namespace tbhub::agent
