#include "agent/drivers/kubernetes/pod.hpp"

#include <nlohmann/json.hpp>

#include "agent/sync/stores/bucket.hpp"
#include "common/base/overloaded.hpp"
#include "common/base/pause.hpp"
#include "common/protocol/link.hpp"

namespace tbhub::agent::kubernetes {
namespace {

using protocol::Exit;
using protocol::ExitCause;

/// In the board's log, the agent's own lines have the positions below this and the sidecar's those above. So
/// a restarted agent need not know how many it wrote.
constexpr std::int64_t kOwnLines = 1000;
constexpr Duration kInterval = 1s;
/// For the sidecar to finish requests in flight; to explain the board's end; to connect.
constexpr Duration kDrainPatience = 35s;
constexpr Duration kExplanationPatience = 10s;
constexpr Duration kLinkPatience = 60s;
/// For the master to store the last lines, which it drops once it knows of the end.
constexpr Duration kLogPatience = 10s;

}  // namespace

Pod::Pod(Api& api, const PodContext& context, SendToMaster send, std::string id,
                             std::optional<PodStatus> status)
    : api_(api),
      context_(context),
      send_(std::move(send)),
      id_(std::move(id)),
      status_(std::move(status)),
      has_pod_(status_.has_value()),
      thread_([this](const std::stop_token& stop) { work(stop); }) {}

void Pod::subscribe(std::int64_t logs_received) {
  is_subscribed_ = has_news_ = true;
  lines_stored_ = log_position_ = logs_received;
  if (exit_) send_(protocol::Report{id_, protocol::Phase::Exited, *exit_});
  changed_.notify_all();
}

void Pod::instruct_sidecar() {
  if (!sidecar_ || !is_subscribed_) return;
  const std::int64_t received = std::max<std::int64_t>(log_position_ - kOwnLines, 0);
  if (stop_at_) {
    sidecar_->send(protocol::encode(protocol::Stop{id_, received, true}));
  } else if (spec_) {
    protocol::Run order{*spec_, received};
    order.spec.mounts.clear();
    order.spec.owner_id = 0;
    sidecar_->send(protocol::encode(order));
  }
}

void Pod::run(const protocol::Run& order) {
  const Lock lock(mutex_);
  spec_ = order.spec;
  // Its own lines may still be on their way.
  subscribe(is_subscribed_ && log_position_ < kOwnLines ? std::max(log_position_, order.logs_received)
                                                        : order.logs_received);
  instruct_sidecar();
}

void Pod::stop(const protocol::Stop& order) {
  const Lock lock(mutex_);
  stop_at_ = std::min(stop_at_.value_or(Time::max()),
                      order.is_graceful && sidecar_ ? now() + kDrainPatience : now());
  subscribe(order.logs_received);
  instruct_sidecar();
}

void Pod::release() {
  const Lock lock(mutex_);
  stop_at_ = now();
  is_subscribed_ = false;
  released_ = has_news_ = true;
  changed_.notify_all();
}

void Pod::pass_on(const protocol::MasterMessage& message) {
  const Lock lock(mutex_);
  if (sidecar_) sidecar_->send(protocol::encode(message));
}

void Pod::confirm_logs(std::int64_t count) {
  if (count > kOwnLines) pass_on(protocol::LogsStored{id_, count - kOwnLines});
  const Lock lock(mutex_);
  lines_stored_ = std::max(lines_stored_, count);
  changed_.notify_all();
}

void Pod::lose_master() {
  const Lock lock(mutex_);
  if (std::exchange(is_subscribed_, false) && sidecar_)
    sidecar_->send(protocol::encode(protocol::Reopen{id_}));
}

void Pod::observe(PodStatus status) {
  const Lock lock(mutex_);
  if (status_ && status_->exit) return;  // the first cause is the one to tell
  status_ = std::move(status);
  has_pod_ = has_news_ = true;
  changed_.notify_all();
}

void Pod::hear(const std::shared_ptr<http::Channel>& channel, protocol::AgentMessage message) {
  const Lock lock(mutex_);
  if (const auto* hello = std::get_if<protocol::Hello>(&message)) {
    const protocol::AgentInfo& info = hello->info;
    if (sidecar_ && sidecar_ != channel) sidecar_->close("it connected again");
    sidecar_ = channel;
    sidecar_seen_at_ = now();
    gateway_ = {info.gateway_host, info.gateway_port, info.gateway_secret, info.gateway_fingerprint};
    if (status_ && has_secret_ && log_position_ < kOwnLines) note(status_->remark);
    return instruct_sidecar();
  }
  if (channel != sidecar_ || !is_subscribed_ || exit_) return;
  // Whatever a sidecar says, it speaks only for its own allocation.
  const auto on_report = [this](const protocol::Report& report) {
    if (report.phase != protocol::Phase::Exited)
      return send_(protocol::Report{.allocation_id = id_, .phase = report.phase, .gateway = gateway_});
    sidecars_exit_ = report.exit;
    has_news_ = true;
    changed_.notify_all();
  };
  std::visit(Overloaded{on_report, [this](protocol::Logs& logs) { relay(std::move(logs)); },
                        [this](const protocol::SourcesReport& report) { relay(report); },
                        [this](const protocol::Idleness& idleness) {
                          send_(protocol::Idleness{id_, idleness.idle_us, idleness.is_closed});
                        },
                        [](const auto& /*other*/) {}},
             message);
}

void Pod::relay(protocol::Logs logs) {
  if (logs.offset < 0 || logs.offset > INT32_MAX) return;
  logs.allocation_id = id_;
  logs.offset += kOwnLines;
  log_position_ = std::max(log_position_, logs.offset + std::ssize(logs.lines));
  send_(logs);
}

void Pod::relay(const protocol::SourcesReport& report) {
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
  sidecars_exit_ = Exit{ExitCause::Crashed,
                        fmt::format("its pod's sidecar speaks protocol {} and the agent {}; "
                                    "if this repeats, set kubernetes.sidecar_image to the agent's release",
                                    quote(version), protocol::kVersion)};
  has_news_ = true;
  changed_.notify_all();
}

void Pod::note(const std::string& text) {
  if (!is_subscribed_ || text.empty() || std::exchange(last_remark_, text) == text ||
      log_position_ >= kOwnLines)
    return;
  send_(
      protocol::Logs{id_, log_position_++, {{to_micros(now()), protocol::LogLevel::Info, printable(text)}}});
}

std::optional<Exit> Pod::judge(Time time) {
  if (stop_at_)
    return time >= *stop_at_ || sidecars_exit_ || !sidecar_ ? std::optional(Exit{}) : std::nullopt;
  if (!spec_) return std::nullopt;
  const PodStatus status = status_.value_or(PodStatus());
  if (status.exit) return status.exit;
  if (sidecars_exit_) return sidecars_exit_;
  note(status.remark);
  for (const ClaimMount& claim : claims_for(*spec_, context_.config.kubernetes)) {
    if (status_ && !status.claims.contains(claim.claim))
      return Exit{ExitCause::Crashed,
                  fmt::format("its pod lacks the claim {}, which it now needs", claim.claim)};
  }
  if (status.board_end) {
    board_ended_at_ = board_ended_at_.value_or(time);
    if (sidecar_) sidecar_->send(protocol::encode(*status.board_end));
    if (time - *board_ended_at_ > kExplanationPatience) {
      return status.board_end->out_of_memory
                 ? Exit{ExitCause::OutOfMemory,
                        "TensorBoard ran out of memory at its limit of " + format_size(spec_->memory_bytes)}
                 : Exit{ExitCause::Crashed,
                        fmt::format("TensorBoard exited with code {}", status.board_end->code)};
    }
  }
  if (sidecar_) return std::nullopt;
  if (status.has_sidecar_begun) sidecar_seen_at_ = sidecar_seen_at_.value_or(time);
  if (sidecar_seen_at_ && time - *sidecar_seen_at_ > kLinkPatience) {
    return Exit{ExitCause::Crashed, fmt::format("its pod has not reached the agent at {}:{} for {}; its node "
                                                "may be down, or a network policy in the way",
                                                context_.config.gateway_host, context_.config.gateway.port,
                                                format_duration(kLinkPatience))};
  }
  if (const Duration limit = spec_->pull_timeout_ms * 1ms; !sidecar_seen_at_ && time - began_at_ > limit) {
    return Exit{
        ExitCause::StartFailed,
        fmt::format("its pod did not start within {}, the master's task_container_defaults.pull_timeout. {}",
                    format_duration(limit), last_remark_)};
  }
  return std::nullopt;
}

void Pod::make_objects(Lock& lock, const std::stop_token& stop) {
  if (!spec_) return;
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
    if (error.code() == Code::Unavailable || is_over_quota) {
      trouble = error.what();
    } else if (error.code() != Code::AlreadyExists) {
      throw;
    }
    has_secret = trouble.empty() && !uid.empty();
  }
  lock.lock();
  has_pod_ = has_pod_ || !uid.empty();
  has_secret_ = has_secret;
  if (!trouble.empty()) note("Cannot make its pod yet: " + trouble);
}

std::optional<Exit> Pod::see_through(Lock& lock, const std::stop_token& stop) {
  try {
    while (!stop.stop_requested()) {
      has_news_ = false;
      if (std::optional<Exit> exit = judge(now())) return exit;
      if (!has_secret_ && !stop_at_) make_objects(lock, stop);
      changed_.wait_for(lock, stop, kInterval, [this] { return has_news_; });
    }
  } catch (const std::exception& error) {
    if (!lock) lock.lock();
    if (!stop.stop_requested()) return Exit{ExitCause::StartFailed, error.what()};
  }
  return std::nullopt;
}

bool Pod::remove_pod(const std::stop_token& stop) {
  for (std::string last_problem; !stop.stop_requested(); pause(stop, kInterval)) {
    try {
      api_.remove(api_.path_of("pods/" + pod_name(id_)), stop);
      return true;
    } catch (const std::exception& error) {
      if (std::exchange(last_problem, error.what()) != error.what())
        log::warning("cannot remove allocation {} yet: {}", id_, error.what());
    }
  }
  return false;
}

void Pod::work(const std::stop_token& stop) {
  Lock lock(mutex_);
  const std::optional<Exit> exit = see_through(lock, stop);
  lock.unlock();
  if (!exit || !remove_pod(stop)) return;
  lock.lock();
  changed_.wait_for(lock, stop, kLogPatience,
                    [this] { return !is_subscribed_ || lines_stored_ >= log_position_; });
  exit_ = exit;
  if (is_subscribed_) send_(protocol::Report{id_, protocol::Phase::Exited, *exit});
  const bool is_released = changed_.wait(lock, stop, [this] { return released_.load(); });
  lock.unlock();
  finished_ = is_released;
}

}  // namespace tbhub::agent::kubernetes
