#include "agent/board/board.hpp"

#include <poll.h>
#include <sys/eventfd.h>

#include <array>

#include "agent/index/server/routing.hpp"
#include "common/base/log.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

using protocol::Exit;
using protocol::ExitCause;
using protocol::Phase;

constexpr Duration kRemoveRetryInterval = 1s;
constexpr Duration kPatience = 30s;
constexpr Duration kBriefPatience = 2s;

Mirror::Sources sources_of(const protocol::AllocationSpec& spec, const Host& host) {
  return {spec.sources, {spec.allowed_paths, host.state_dir, spec.account}};
}

/// The master then starts the board again.
Record ended_if_outdated(Record record) {
  if (record.launcher_version != kLauncherVersion && !record.exit)
    record.exit = {ExitCause::Crashed,
                   "another version of the agent started this TensorBoard, so it is started again"};
  return record;
}

Phase phase_of(const Record& record) {
  if (record.exit || !record.started)
    return Phase::Pulling;  // an end is told only once the container is gone
  return record.ready ? Phase::Running : Phase::Starting;
}

/// Whether another try, or another agent, may fare better. A system's error is this machine's, like a full
/// disk.
bool may_pass(const std::exception& error) {
  // Docker tells of its own disk only in words.
  if (lower(error.what()).find("no space left on device") != std::string::npos) return true;
  const auto* ours = dynamic_cast<const Error*>(&error);
  return ours == nullptr ? dynamic_cast<const std::system_error*>(&error) != nullptr
                         : ours->code() == Code::Unavailable;
}

}  // namespace

Supervisor::Supervisor(const Host& host, Record record)
    : Supervisor(host, ended_if_outdated(std::move(record)), std::nullopt, std::nullopt, false) {}

Supervisor::Supervisor(const Host& host, const protocol::AllocationSpec& spec,
                       std::optional<WarmContainer> warm, bool is_one_of_several)
    : Supervisor(host, {.spec = spec, .started = warm.has_value(), .container_id = warm ? warm->id : spec.id},
                 warm ? std::optional(std::move(warm->launcher)) : std::nullopt, sources_of(spec, host),
                 is_one_of_several) {}

Supervisor::Supervisor(const Host& host, Record record, std::optional<LauncherChannel> launcher,
                       std::optional<Mirror::Sources> sources, bool is_one_of_several)
    : host_(host),
      record_(std::move(record)),
      folder_{host.allocations() / record_.container_id},
      reporter_(record_.spec.id, phase_of(record_), host.send),
      wakeup_(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)),
      warm_launcher_(std::move(launcher)),
      asked_(std::move(sources)),
      is_one_of_several_(is_one_of_several) {
  record_.spec.sources.clear();
  // Before the link opens, since the master sends requests as soon as it does.
  if (record_.ready && !record_.exit) open_to_requests();
  thread_ = std::jthread([this] { run(); });
}

Supervisor::~Supervisor() {
  leaving_ = true;
  interrupt_.request_stop();
  wake();
}

void Supervisor::show(const protocol::AllocationSpec& spec) {
  const std::lock_guard lock(mutex_);
  asked_ = sources_of(spec, host_);
  wake();
}

void Supervisor::pass_on_orders(Mirror& mirror) {
  if (const std::lock_guard lock(mutex_); asked_) mirror.show(*std::exchange(asked_, std::nullopt));
  if (has_news_.exchange(false)) mirror.stir();
}

void Supervisor::refresh() {
  has_news_ = true;
  wake();
}

void Supervisor::stop(bool patient) {
  patient_ = patient;
  stopping_ = true;
  interrupt_.request_stop();
  wake();
}

void Supervisor::release() {
  released_ = true;
  stop(false);
}

void Supervisor::wake() const { eventfd_write(wakeup_.get(), 1); }

void Supervisor::wait(Time until, int descriptor) const {
  std::array<pollfd, 2> watched{{{wakeup_.get(), POLLIN}, {descriptor, POLLIN}}};
  const auto limit =
      std::chrono::ceil<std::chrono::milliseconds>(std::clamp<Duration>(until - now(), {}, 1h));
  poll(watched.data(), watched.size(), static_cast<int>(limit.count()));
  eventfd_t ignored = 0;
  eventfd_read(wakeup_.get(), &ignored);
}

void Supervisor::run() {
  const std::string& id = record_.spec.id;
  try {
    make_private_directory(folder_.root);
    reporter_.open_log(folder_.root / "log.jsonl");
    if (!record_.exit) record_.exit = run_container();
    if (record_.exit) record_.exit = with_cause_checked(*record_.exit);
    if (record_.exit) save_record(folder_.root, record_);
  } catch (const std::exception& error) {
    // An interrupted pull ends with an error that is nobody's fault.
    const ExitCause own_cause = record_.ready ? ExitCause::Crashed : ExitCause::StartFailed;
    if (!record_.exit && (stopping_ || !leaving_))
      record_.exit = {may_pass(error) ? ExitCause::AgentFault : own_cause, error.what()};
  }
  start_slot_.reset();
  is_starting_ = false;
  close_to_requests();
  if (!record_.exit || !remove_container()) return;
  log::debug("allocation {} has ended", id);
  reporter_.set_phase(Phase::Exited, *record_.exit);

  std::error_code error;
  std::filesystem::remove_all(folder_.logs(), error);
  while (!released_ && !leaving_) wait(Time::max());
  if (released_) std::filesystem::remove_all(folder_.root, error);
  if (error) log::warning("cannot delete {}: {}", folder_.root.string(), error.message());
  finished_ = true;
}

std::optional<Exit> Supervisor::run_container() {
  const protocol::AllocationSpec& spec = record_.spec;
  if (stopping_) return Exit{};
  if (!record_.ready) save_record(folder_.root, record_);

  const FetchFeed feed = [fetch = host_.feed, id = spec.id](protocol::FeedRequest request, const auto& take,
                                                            const std::stop_token& stop) {
    request.allocation_id = id;
    fetch(std::move(request), take, stop);
  };
  const AskVisibility ask = [send = host_.ask_visibility, id = spec.id](protocol::VisibilityQuestion question,
                                                                        const std::stop_token& stop) {
    question.allocation_id = id;
    return send(std::move(question), stop);
  };
  if (warm_launcher_ && record_.container_id.starts_with("warm-")) {
    reporter_.hurry();
    reporter_.note(protocol::LogLevel::Info, "Starting in the container " + record_.container_id);
  }
  LauncherChannel launcher = warm_launcher_ ? std::move(*warm_launcher_)
                                            : LauncherChannel(folder_.control(), folder_.board_socket());
  const auto unstarted = [this] { return stopping_ ? std::optional(Exit{}) : std::nullopt; };
  // A mirror costs a process and a pass over the sources, so one user's many boards take turns at that too.
  if (is_one_of_several_ && !record_.started) {
    make_readable_directory(folder_.logs());
    if (!start_container()) return unstarted();
  }
  // The first pass runs while the image is pulled and Python starts. A source that hangs is no reason to fail
  // the board, so at half time it starts with nothing.
  Mirror mirror(host_.cache, feed, ask,
                {.tenant = {spec.id, spec.owner_id},
                 .tree = folder_.logs(),
                 .scratch = folder_.root / "scratch",
                 .data_socket = folder_.control() / data::kDataSocketName,
                 .memory_bytes = spec.memory_bytes,
                 .patience = spec.start_timeout_ms * 1ms / 2},
                [this] { wake(); });
  pass_on_orders(mirror);
  if (!record_.started && !start_container()) return unstarted();
  std::optional<Exit> exit = watch(mirror, launcher);
  // While the mirror is there, as some of the requests are for its data server.
  if (stopping_) close_to_requests();
  return exit;
}

bool Supervisor::start_container() {
  const protocol::AllocationSpec& spec = record_.spec;
  const auto note = [this](std::string_view line) { reporter_.note(protocol::LogLevel::Info, line); };
  host_.runtime.prepare(spec, note, interrupt_.get_token());
  start_slot_ = host_.start_gate->enter(
      spec.owner_id, [&note] { note("Waiting for other boards of its owner to start first"); },
      interrupt_.get_token());
  if (stopping_ || !start_slot_) return false;
  protocol::AllocationSpec resolved = spec;
  resolved.mounts = resolve_mounts(spec, host_.state_dir);
  host_.runtime.start(resolved);
  record_.started = true;
  save_record(folder_.root, record_);
  reporter_.set_phase(Phase::Starting);
  return true;
}

Exit Supervisor::with_cause_checked(Exit exit) const {
  const bool has_failed = exit.cause == ExitCause::StartFailed || exit.cause == ExitCause::Crashed;
  if (!has_failed || !is_disk_full(host_.state_dir)) return exit;
  return {ExitCause::AgentFault, "the agent's disk is full, and " + exit.message};
}

std::optional<Exit> Supervisor::watch(Mirror& mirror, LauncherChannel& launcher) {
  std::optional<Ending> ending;
  std::atomic<bool> ended = false;
  const std::jthread follower([&](const std::stop_token& stop) {
    yield_to_other_threads();
    try {
      ending = host_.runtime.follow(
          record_.container_id, reporter_.last_output_time(),
          [this](Time time, std::string_view line) { reporter_.output(time, line); }, stop);
    } catch (const std::exception& error) {
      log::error("cannot follow allocation {}: {}", record_.spec.id, error.what());
    }
    ended = true;
    wake();
  });

  const Time began = now();
  const Duration start_limit = record_.spec.start_timeout_ms * 1ms;
  while (true) {
    if (stopping_) return Exit{};
    if (leaving_) return std::nullopt;
    if (ended) return exit_of(ending.value_or(Ending{}));
    pass_on_orders(mirror);
    launcher.receive();
    if (std::optional<Exit> failure = mirror.failure()) return failure;
    direct(mirror, launcher);
    // A launcher that still waits has no sources yet, and takes no core meanwhile.
    if (launcher.state() == LauncherChannel::State::Serving ||
        launcher.state() == LauncherChannel::State::Waiting)
      start_slot_.reset();
    if (!record_.ready && now() >= began + start_limit) {
      const std::string cause = fmt::format(
          "TensorBoard was not ready within {}, the master's task_container_defaults.start_timeout",
          format_duration(start_limit));
      return Exit{ExitCause::StartFailed, reporter_.explain(cause, false)};
    }
    wait(record_.ready ? Time::max() : began + start_limit, launcher.descriptor());
  }
}

void Supervisor::direct(Mirror& mirror, LauncherChannel& launcher) {
  const bool has_data = mirror.is_serving();
  reporter_.flush();
  reporter_.set_sources(mirror.statuses());
  if (launcher.state() == LauncherChannel::State::Waiting && has_data) {
    mirror.take_reload();
    launcher.load(record_.spec.tensorboard_args);
  } else if (launcher.state() == LauncherChannel::State::Serving) {
    if (mirror.take_reload()) launcher.reload();
    if (!record_.ready) {
      record_.ready = true;
      is_starting_ = false;
      record_.loading = launcher.loading();
      save_record(folder_.root, record_);
      open_to_requests();
      reporter_.set_phase(Phase::Running);
    }
  }
}

void Supervisor::open_to_requests() const {
  const Loading& loading = record_.loading;
  host_.gateway.add(record_.spec.id,
                    {folder_.board_socket(),
                     loading.uses_python_loader ? Path() : folder_.control() / data::kDataSocketName},
                    loading.scalar_samples);
}

Exit Supervisor::exit_of(const Ending& ending) {
  if (ending.out_of_memory) {
    const std::string cause = fmt::format("TensorBoard ran out of memory at its limit of {}",
                                          format_size(record_.spec.memory_bytes));
    return {ExitCause::OutOfMemory, reporter_.explain(cause, false)};
  }
  if (!ending.code) return {ExitCause::Crashed, reporter_.explain("TensorBoard has gone", true)};
  const bool killed = *ending.code > kSignalCodes;
  const std::string cause =
      killed ? fmt::format("TensorBoard was killed by signal {}", *ending.code - kSignalCodes)
             : fmt::format("TensorBoard exited with code {}", *ending.code);
  return {record_.ready || killed ? ExitCause::Crashed : ExitCause::StartFailed,
          reporter_.explain(cause, true)};
}

void Supervisor::close_to_requests() {
  const std::weak_ptr<const void> in_flight = host_.gateway.remove(record_.spec.id);
  const Time began = now();
  while (stopping_ && !leaving_ && !in_flight.expired() &&
         now() - began < (patient_ ? kPatience : kBriefPatience))
    wait(now() + 20ms);
}

bool Supervisor::remove_container() {
  while (true) {
    try {
      host_.runtime.remove(record_.container_id);
      return true;
    } catch (const std::exception& error) {
      log::warning("cannot remove allocation {} yet: {}", record_.spec.id, error.what());
    }
    if (leaving_) return false;
    wait(now() + kRemoveRetryInterval);
  }
}

}  // namespace tbhub::agent
