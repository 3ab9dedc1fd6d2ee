#pragma once

#include <future>

#include "common/base/worker_pool.hpp"
#include "master/logs/log_writer.hpp"

namespace tbhub::master {

/// The agents' WebSockets: who may connect, and the passing of messages to and from the control thread.
class Links {
 public:
  struct Terms {
    std::string cluster_id;
    std::string token_secret;
    /// The fingerprint of the cluster's authority.
    std::string authority;
    protocol::UserAccess user_access;
  };

  Links(Control& control, LogWriter& logs, const LivePolicy& policy, Terms terms);

  [[nodiscard]] const Terms& terms() const { return terms_; }
  /// Shows that this is the agent's cluster, once the agent has shown that it holds the token or its key.
  [[nodiscard]] http::Response prove(const http::Request& request) const;
  /// Answers an agent's request to open its link.
  http::Action accept(const http::Request& request);
  /// Drops the message if the agent is not connected. The scheduler repeats its orders when the agent
  /// returns.
  void send(const std::string& agent_id, const protocol::MasterMessage& message);
  /// Closes every link, so that the agents look for the next leader.
  void close_all();

  using Answers = std::map<std::string, protocol::Answer>;
  /// Sends each agent its question, and fills in the `request_id` that the message must have. Blocks for up
  /// to `limit`, and leaves out the agents that did not answer.
  Answers ask(std::map<std::string, protocol::MasterMessage> questions, Duration limit,
              const std::stop_token& stop = {});

 private:
  struct Link;
  struct Question {
    std::string agent_id;
    std::promise<protocol::Answer> answer;
  };

  /// Throws for another protocol version, and tells the scheduler that an enrolled agent is still there.
  void check_version(const http::Request& request);
  /// Parses a message of many log lines off the I/O thread, and returns false for any other message. Later
  /// messages may overtake the lines, because the agent waits until they are stored.
  bool receive_on_worker(const std::shared_ptr<Link>& link, std::string_view text);
  void receive(const std::shared_ptr<Link>& link, std::string_view text);
  /// Throws if the agent has too many events waiting, which closes its own link and no other.
  void queue_event(const Link& link, event::Event event);
  void take_logs(const Link& link, protocol::Logs logs);
  std::shared_ptr<Link> link_of(const std::string& agent_id);
  bool is_current(const std::shared_ptr<Link>& link);
  /// Refuses a second copy of an agent. Two would replace each other for ever, each ending the other's
  /// boards.
  void require_no_duplicate(const Link& link) const REQUIRES(mutex_);
  void greet(const std::shared_ptr<Link>& link, protocol::Hello hello);
  void drop(const std::shared_ptr<Link>& link, const std::string& reason);

  Control& control_;
  LogWriter& logs_;
  const LivePolicy& policy_;
  Terms terms_;
  Mutex mutex_;
  std::unordered_map<std::string, std::shared_ptr<Link>> links_ GUARDED_BY(mutex_);
  std::unordered_map<std::int64_t, Question> questions_ GUARDED_BY(mutex_);
  std::int64_t last_question_ GUARDED_BY(mutex_) = 0;
  WorkerPool log_parser_{1, 256};
};

}  // namespace tbhub::master
