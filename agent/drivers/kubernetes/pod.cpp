#include "agent/drivers/kubernetes/pod.hpp"

#include <nlohmann/json.hpp>

#include "agent/sync/stores/bucket.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::agent::kubernetes {
namespace {

using protocol::Exit;
using protocol::ExitCause;

/// In the board's log, the agent's own lines have the positions below this and the sidecar's those above. So
/// a restarted agent need not know how many it wrote.
constexpr std::int64_t kFirstSidecarLine = 1000;
constexpr Duration kInterval = 1s;
/// The sidecar drains the board itself, so the agent waits a little longer than that may take.
constexpr DrainLimits kPodDrainLimits{.usual = {}, .graceful = DrainLimits().graceful + 5s};
/// How long the sidecar has to explain the end of the board's container.
constexpr Duration kExplanationTimeout = 10s;
constexpr Duration kSidecarLinkTimeout = 60s;
/// How long the master has to store the last lines, which it drops once it knows of the end.
constexpr Duration kLastLinesTimeout = 10s;

}  // namespace

NewAllocation make_pod_allocation(Api& api, const PodContext& context, SendToMaster send, std::string id,
                                  std::optional<PodStatus> status) {
  // The sidecar starts the board and times that start, so this lifecycle goes straight to watching.
  return {Lifecycle::begin(Kind::Board, {.started = true, .ready = true}, kPodDrainLimits),
          std::make_unique<Pod>(api, context, std::move(send), std::move(id), std::move(status))};
}

Pod::Pod(Api& api, const PodContext& context, SendToMaster send, std::string id,
         std::optional<PodStatus> status)
    : api_(api),
      context_(context),
      send_(std::move(send)),
      id_(std::move(id)),
      status_(std::move(status)),
      has_pod_(status_.has_value()) {}

void Pod::handle(const protocol::MasterMessage& message) {
  const Lock lock(mutex_);
  if (const auto* run = std::get_if<protocol::Run>(&message)) {
    spec_ = run->spec;
    // The agent's own lines may still be on their way.
    subscribe(is_subscribed_ && log_position_ < kFirstSidecarLine
                  ? std::max(log_position_, run->logs_received)
                  : run->logs_received);
  } else if (const auto* stop = std::get_if<protocol::Stop>(&message)) {
    is_stopping_ = true;
    subscribe(stop->logs_received);
  } else if (std::holds_alternative<protocol::Release>(message)) {
    is_stopping_ = true;
    is_subscribed_ = false;
  } else if (const auto* stored = std::get_if<protocol::LogsStored>(&message)) {
    if (stored->count > kFirstSidecarLine)
      send_to_sidecar(protocol::LogsStored{id_, stored->count - kFirstSidecarLine});
    lines_stored_ = std::max(lines_stored_, stored->count);
  } else {
    send_to_sidecar(message);
  }
  log_progress_.notify_all();
}

void Pod::subscribe(std::int64_t logs_received) {
  is_subscribed_ = true;
  lines_stored_ = log_position_ = logs_received;
  if (exit_) send_(protocol::Report{id_, protocol::Phase::Exited, *exit_});
  instruct_sidecar();
}

void Pod::unsubscribe() {
  const Lock lock(mutex_);
  is_subscribed_ = false;
  log_progress_.notify_all();
}

void Pod::send_to_sidecar(const protocol::MasterMessage& message) {
  if (sidecar_) sidecar_->send(protocol::encode(message));
}

void Pod::instruct_sidecar() {
  if (!sidecar_ || !is_subscribed_) return;
  const std::int64_t received = std::max<std::int64_t>(log_position_ - kFirstSidecarLine, 0);
  if (is_stopping_) {
    send_to_sidecar(protocol::Stop{id_, received, true});
  } else if (spec_) {
    protocol::Run order{*spec_, received};
    order.spec.mounts.clear();
    order.spec.owner_id = 0;
    order.spec.registry_login = {};
    send_to_sidecar(order);
  }
}

void Pod::set_status(PodStatus status) {
  const Lock lock(mutex_);
  if (status_ && status_->exit) return;  // The first cause is the one to tell.
  status_ = std::move(status);
  has_pod_ = true;
  wakeup().wake();
}

void Pod::receive_from_sidecar(const std::shared_ptr<http::Channel>& channel,
                               protocol::AgentMessage message) {
  const Lock lock(mutex_);
  if (const auto* hello = std::get_if<protocol::Hello>(&message)) {
    const protocol::AgentInfo& info = hello->info;
    if (sidecar_ && sidecar_ != channel) sidecar_->close("it connected again");
    sidecar_ = channel;
    sidecar_seen_at_ = now();
    gateway_ = {info.gateway_host, info.gateway_port, info.gateway_secret, info.gateway_fingerprint};
    if (status_ && has_secret_ && log_position_ < kFirstSidecarLine) log_remark(status_->remark);
    return instruct_sidecar();
  }
  if (channel != sidecar_ || !is_subscribed_ || exit_) return;
  // Whatever a sidecar says, it speaks only for its own allocation.
  if (const auto* report = std::get_if<protocol::Report>(&message)) {
    if (report->phase != protocol::Phase::Exited)
      return send_(protocol::Report{.allocation_id = id_, .phase = report->phase, .gateway = gateway_});
    reported_exit_ = report->exit;
    wakeup().wake();
  } else if (auto* logs = std::get_if<protocol::Logs>(&message)) {
    relay_logs(std::move(*logs));
  } else if (const auto* sources = std::get_if<protocol::SourcesReport>(&message)) {
    relay_sources(*sources);
  } else if (const auto* idleness = std::get_if<protocol::Idleness>(&message)) {
    send_(protocol::Idleness{id_, idleness->idle_us, idleness->is_closed});
  }
}

void Pod::relay_logs(protocol::Logs logs) {
  if (logs.offset < 0 || logs.offset > INT32_MAX) return;
  logs.allocation_id = id_;
  logs.offset += kFirstSidecarLine;
  log_position_ = std::max(log_position_, logs.offset + std::ssize(logs.lines));
  send_(logs);
}

void Pod::relay_sources(const protocol::SourcesReport& report) {
  std::int64_t requests = 0;
  for (const protocol::SourceStatus& source : report.sources) requests += source.requests;
  const std::int64_t before = std::exchange(store_requests_, requests);
  if (before >= 0 && requests > before) count_store_requests(requests - before);
  send_(protocol::SourcesReport{id_, report.sources});
}

void Pod::lose_sidecar(const std::shared_ptr<http::Channel>& channel) {
  const Lock lock(mutex_);
  if (channel != sidecar_) return;
  sidecar_.reset();
  sidecar_seen_at_ = now();
}

void Pod::refuse_sidecar(std::string_view version) {
  const Lock lock(mutex_);
  reported_exit_ = Exit{ExitCause::Crashed,
                        fmt::format("its pod's sidecar speaks protocol {} and the agent {}; "
                                    "if this repeats, set kubernetes.sidecar_image to the agent's release",
                                    quote(version), protocol::kVersion)};
  wakeup().wake();
}

void Pod::log_remark(const std::string& text) {
  if (!is_subscribed_ || text.empty() || std::exchange(last_remark_, text) == text ||
      log_position_ >= kFirstSidecarLine)
    return;
  send_(
      protocol::Logs{id_, log_position_++, {{to_micros(now()), protocol::LogLevel::Info, printable(text)}}});
}

std::optional<Exit> Pod::find_failure(Time time) {
  if (!spec_) return std::nullopt;
  const PodStatus status = status_.value_or(PodStatus());
  if (status.exit) return status.exit;
  // The sidecar has given up waiting for a container that never ran, so the board is not to blame.
  if (reported_exit_ && status.is_retrying_pull) return Exit{ExitCause::AgentFault, status.remark};
  if (reported_exit_) return reported_exit_;
  log_remark(status.remark);
  for (const ClaimMount& claim : claims_for(*spec_, context_.config.kubernetes)) {
    if (status_ && !status.claims.contains(claim.claim))
      return Exit{ExitCause::Crashed,
                  fmt::format("its pod lacks the claim {}, which it now needs", claim.claim)};
  }
  if (status.board_end) {
    board_ended_at_ = board_ended_at_.value_or(time);
    send_to_sidecar(*status.board_end);
    if (time - *board_ended_at_ > kExplanationTimeout) {
      return status.board_end->out_of_memory
                 ? Exit{ExitCause::OutOfMemory,
                        "TensorBoard ran out of memory at its limit of " + format_size(spec_->memory_bytes)}
                 : Exit{ExitCause::Crashed,
                        fmt::format("TensorBoard exited with code {}", status.board_end->code)};
    }
  }
  if (sidecar_) return std::nullopt;
  if (status.has_sidecar_started) sidecar_seen_at_ = sidecar_seen_at_.value_or(time);
  if (sidecar_seen_at_ && time - *sidecar_seen_at_ > kSidecarLinkTimeout) {
    return Exit{ExitCause::Crashed, fmt::format("its pod has not reached the agent at {}:{} for {}; its node "
                                                "may be down, or a network policy in the way",
                                                context_.config.gateway_host, context_.config.gateway.port,
                                                format_duration(kSidecarLinkTimeout))};
  }
  if (const Duration limit = spec_->pull_timeout_ms * 1ms; !sidecar_seen_at_ && time - began_at_ > limit) {
    return Exit{
        ExitCause::StartFailed,
        fmt::format("its pod did not start within {}, the master's task_container_defaults.pull_timeout. {}",
                    format_duration(limit), last_remark_)};
  }
  return std::nullopt;
}

void Pod::create_objects(const std::stop_token& stop) {
  Lock lock(mutex_);
  if (!spec_ || has_secret_) return;
  const protocol::AllocationSpec spec = *spec_;
  const bool had_pod = has_pod_;
  std::string uid = status_ ? status_->uid : "";
  std::string trouble;
  bool has_secret = false;
  lock.unlock();
  try {
    if (!had_pod)
      uid = api_.create(api_.path_of("pods"), pod_for(spec, context_), stop).at("metadata").at("uid");
    if (!uid.empty()) api_.create(api_.path_of("secrets"), secret_for(spec, context_, uid), stop);
    has_secret = !uid.empty();
  } catch (const Error& error) {
    // A full quota is waited out, like a full cluster.
    const bool is_over_quota =
        std::string_view(error.what()).find("exceeded quota") != std::string_view::npos;
    if (is_transient(error) || is_over_quota) {
      trouble = error.what();
    } else if (error.code() != Code::AlreadyExists) {
      throw;
    }
    has_secret = trouble.empty() && !uid.empty();
  }
  lock.lock();
  has_pod_ = has_pod_ || !uid.empty();
  has_secret_ = has_secret;
  if (!trouble.empty()) log_remark("Cannot make its pod yet: " + trouble);
}

Workload::Observation Pod::observe(const Interrupts& interrupts) {
  Observation seen{.next = now() + kInterval};
  Lock lock(mutex_);
  if (is_stopping_) {
    if (reported_exit_ || !sidecar_) seen.events.emplace_back(event::Drained{});
    return seen;
  }
  if (std::optional<Exit> exit = find_failure(now())) return {{event::Broken{std::move(*exit)}}};
  lock.unlock();
  try {
    create_objects(interrupts.shutdown);
  } catch (const std::exception& error) {
    seen.events.emplace_back(event::Broken{{ExitCause::StartFailed, error.what()}});
  }
  return seen;
}

std::optional<Event> Pod::perform(const Action& action, const Interrupts& interrupts) {
  if (std::holds_alternative<action::Remove>(action))
    api_.remove(api_.path_of("pods/" + pod_name(id_)), interrupts.shutdown);
  // The sidecar reports every other phase.
  const auto* report = std::get_if<action::Report>(&action);
  if (report != nullptr && report->phase == protocol::Phase::Exited)
    report_exit(report->exit, interrupts.shutdown);
  return std::nullopt;
}

void Pod::report_exit(const Exit& exit, const std::stop_token& stop) {
  Lock lock(mutex_);
  log_progress_.wait_for(lock, stop, kLastLinesTimeout, [this]() REQUIRES(mutex_) {
    return !is_subscribed_ || lines_stored_ >= log_position_;
  });
  exit_ = exit;
  if (is_subscribed_) send_(protocol::Report{id_, protocol::Phase::Exited, exit});
}

}  // namespace tbhub::agent::kubernetes
