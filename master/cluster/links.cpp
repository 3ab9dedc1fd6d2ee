#include "master/cluster/links.hpp"

#include "common/base/crypto.hpp"
#include "common/base/log.hpp"
#include "common/base/overloaded.hpp"
#include "common/base/process.hpp"
#include "common/protocol/enrolment.hpp"
#include "common/protocol/link.hpp"
#include "master/cluster/sanitise.hpp"
#include "master/http/call.hpp"

namespace tbhub::master {
namespace {

/// A Kubernetes agent reports on each of its pods when it connects.
constexpr std::int64_t kMaxWaitingEventsPerAgent = 50000;
constexpr Duration kStopCheckInterval = 100ms;
constexpr std::size_t kQuickMessageBytes = 4 * kKiB;
constexpr std::size_t kLargestLogsBytes = 256 * kKiB;

Error wrong_token() {
  return {Code::Unauthenticated,
          "wrong agent token; security.agent_token must match the master's, which must be set if there are "
          "several"};
}

}  // namespace

struct Links::Link {
  std::string agent_id;
  std::string key_digest;
  std::string peer_address;
  std::string instance;
  std::shared_ptr<http::Channel> channel;
  /// Each of the link's events that waits for the scheduler holds a copy, so the use count is their number.
  http::Slot waiting = std::make_shared<char>();
};

Links::Links(Control& control, LogWriter& logs, const LivePolicy& policy, Terms terms)
    : control_(control), logs_(logs), policy_(policy), terms_(std::move(terms)) {}

http::Response Links::prove(const http::Request& request) const {
  // Only the leader is sure to know every agent's key.
  control_.leader_state().require_writable();
  Strings secrets{terms_.token_secret};
  if (const AgentPtr agent =
          control_.directory().agent(std::string(request.headers.get(protocol::kAgentIdHeader))))
    secrets.push_back(agent->key_digest);
  for (const std::string& secret : secrets) {
    const std::string expected = proof_by(protocol::Prover::Agent, secret, terms_.authority);
    if (std::ranges::any_of(split(request.headers.get(protocol::kProofHeader), ','),
                            [&expected](std::string_view proof) { return secrets_equal(proof, expected); })) {
      return {.headers = {{std::string(protocol::kProofHeader),
                           proof_by(protocol::Prover::Master, secret, terms_.authority)}}};
    }
  }
  throw wrong_token();
}

http::Action Links::accept(const http::Request& request) {
  control_.leader_state().require_writable();
  const std::string id(request.headers.get(protocol::kAgentIdHeader));
  const std::string_view key = request.headers.get(protocol::kAgentKeyHeader);

  // The shared token only enrols. From then on the agent's own key counts, so that holding the token does not
  // let one agent pose as another.
  if (!authenticate_agent(request, control_.directory())) {
    if (!secrets_equal(digest(protocol::AgentToken::parse(request.bearer_token()).secret),
                       digest(terms_.token_secret)))
      throw wrong_token();
    if (control_.directory().agent(id)) {
      throw Error(
          Code::PermissionDenied,
          "the agent ID {0} belongs to another key; choose another agent_id, or if this is that machine "
          "with a new state_dir, have an admin run `tbhub agent forget {0}`",
          id);
    }
  }
  if (!protocol::is_valid_name(id) || key.empty()) {
    throw Error(Code::InvalidArgument, "an agent needs a key and an ID; {}", protocol::kNameRule);
  }
  check_version(request);
  if (!request.secure) throw Error(Code::PermissionDenied, "an agent's connection needs TLS");
  policy_->require_pool(std::string(request.headers.get(protocol::kPoolHeader)));

  const auto link = std::make_shared<Link>(Link{id, digest(key), request.peer_address,
                                                std::string(request.headers.get(protocol::kInstanceHeader))});
  {
    const Lock lock(mutex_);
    require_no_duplicate(*link);
  }
  return http::OpenChannel{
      {.opened = [link](std::shared_ptr<http::Channel> channel) { link->channel = std::move(channel); },
       .received =
           [this, link](std::string_view text) {
             if (!receive_on_worker(link, text)) receive(link, text);
           },
       .closed = [this, link](const std::string& reason) { drop(link, reason); }}};
}

void Links::check_version(const http::Request& request) {
  try {
    protocol::require_same_version(request.headers.get(protocol::kVersionHeader));
  } catch (const Error& refusal) {
    if (const AgentPtr agent = authenticate_agent(request, control_.directory())) {
      if (!agent->connected && !agent->awaits_upgrade())
        log::warning("agent {} is refused: {}", agent->id, refusal.what());
      control_.post(
          event::AgentAwaitsUpgrade{agent->id, std::string(request.headers.get(protocol::kInstanceHeader))});
    }
    throw;
  }
}

void Links::require_no_duplicate(const Link& link) const {
  const auto found = links_.find(link.agent_id);
  if (found == links_.end() || found->second->instance == link.instance) return;
  throw Error(
      Code::AlreadyExists,
      "agent {} is connected already, from {}; if this is a copy of it, give it an agent_id and an empty "
      "state_dir of its own",
      link.agent_id, found->second->peer_address);
}

void Links::greet(const std::shared_ptr<Link>& link, protocol::Hello hello) {
  if (hello.info.gateway_host.empty()) hello.info.gateway_host = link->peer_address;
  hello.info.clock_offset_us = hello.sent_at_us - to_micros(system_time());
  hello.info.instance = link->instance;
  log::info("agent {} connected from {}", link->agent_id, link->peer_address);
  link->channel->send(protocol::encode(protocol::Welcome{
      terms_.cluster_id, policy_->container_for({}), control_.leader_state().epoch(), terms_.user_access}));
  // The event is posted under the lock, so that the control thread hears of connections in the order in which
  // they replace each other.
  const Lock lock(mutex_);
  require_no_duplicate(*link);
  control_.post(event::AgentConnected{link->agent_id, link->key_digest, std::move(hello)},
                [link](const Receipt& /*receipt*/, const std::optional<Error>& refusal) {
                  if (refusal) link->channel->close("its registration was refused");
                });
  const std::shared_ptr<Link> older = std::exchange(links_[link->agent_id], link);
  if (older && older != link) older->channel->close("it connected again");
}

bool Links::receive_on_worker(const std::shared_ptr<Link>& link, std::string_view text) {
  return text.size() > kQuickMessageBytes && text.size() <= kLargestLogsBytes && protocol::holds_logs(text) &&
         log_parser_.submit({link->agent_id}, [this, link, kept = std::string(text)] {
           lower_thread_priority();
           try {
             receive(link, kept);
           } catch (const std::exception& error) {
             link->channel->close(error.what());
           }
         });
}

void Links::receive(const std::shared_ptr<Link>& link, std::string_view text) {
  protocol::AgentMessage message = protocol::decode_agent_message(text);
  sanitise(message, now());
  std::visit(Overloaded{[&](protocol::Hello& hello) { greet(link, std::move(hello)); },
                        [&](protocol::Answer& reply) {
                          const Lock lock(mutex_);
                          const auto found = questions_.find(reply.request_id);
                          if (found == questions_.end() || found->second.agent_id != link->agent_id) return;
                          found->second.answer.set_value(std::move(reply));
                          questions_.erase(found);
                        },
                        [&](protocol::Logs& logs) {
                          if (is_current(link)) take_logs(*link, std::move(logs));
                        },
                        [&]<class Report>(Report& report) {
                          if (is_current(link))
                            queue_event(*link, event::FromAgent<Report>{link->agent_id, std::move(report)});
                        }},
             message);
}

void Links::queue_event(const Link& link, event::Event event) {
  if (link.waiting.use_count() > kMaxWaitingEventsPerAgent)
    throw Error(Code::ResourceExhausted, "{} of its messages are waiting", kMaxWaitingEventsPerAgent);
  control_.tell(std::move(event), link.waiting);
}

void Links::take_logs(const Link& link, protocol::Logs logs) {
  const protocol::LogsStored dropped{logs.allocation_id, logs.offset + std::ssize(logs.lines)};
  if (!logs_.add(link.agent_id, std::move(logs))) link.channel->send(protocol::encode(dropped));
}

std::shared_ptr<Links::Link> Links::link_of(const std::string& agent_id) {
  const Lock lock(mutex_);
  const auto found = links_.find(agent_id);
  return found == links_.end() ? nullptr : found->second;
}

bool Links::is_current(const std::shared_ptr<Link>& link) { return link_of(link->agent_id) == link; }

void Links::close_all() {
  const Lock lock(mutex_);
  for (const auto& [id, link] : std::exchange(links_, {}))
    link->channel->close("this master no longer leads");
}

void Links::drop(const std::shared_ptr<Link>& link, const std::string& reason) {
  const Lock lock(mutex_);
  const auto found = links_.find(link->agent_id);
  if (found == links_.end() || found->second != link) return;
  log::warning("agent {} disconnected: {}", link->agent_id, reason);
  links_.erase(found);
  control_.tell(event::AgentDisconnected{link->agent_id});
}

void Links::send(const std::string& agent_id, const protocol::MasterMessage& message) {
  std::string text = protocol::encode(message);
  const Lock lock(mutex_);
  if (const auto found = links_.find(agent_id); found != links_.end())
    found->second->channel->send(std::move(text));
}

Links::Answers Links::ask(std::map<std::string, protocol::MasterMessage> questions, Duration limit,
                          const std::stop_token& stop) {
  std::map<std::string, std::pair<std::int64_t, std::future<protocol::Answer>>> asked;
  // An agent whose link has ended will not answer.
  std::map<std::string, std::shared_ptr<Link>> links;
  for (auto& [agent_id, question] : questions) {
    links[agent_id] = link_of(agent_id);
    if (!links[agent_id]) continue;
    Lock lock(mutex_);
    const std::int64_t id = ++last_question_;
    asked[agent_id] = {id, questions_.emplace(id, Question{agent_id}).first->second.answer.get_future()};
    lock.unlock();
    std::visit(
        [id](auto& message) {
          if constexpr (requires { message.request_id; }) message.request_id = id;
        },
        question);
    send(agent_id, question);
  }
  const Time deadline = now() + limit;
  Answers answers;
  for (auto& [agent_id, question] : asked) {
    auto& [id, answer] = question;
    while (!stop.stop_requested() &&
           answer.wait_for(std::min(kStopCheckInterval, deadline - now())) != std::future_status::ready &&
           now() < deadline && link_of(agent_id) == links[agent_id])
      continue;
    if (answer.wait_for(0s) == std::future_status::ready) answers[agent_id] = answer.get();
    const Lock lock(mutex_);
    questions_.erase(id);
  }
  return answers;
}

}  // namespace tbhub::master
