#include "agent/board/board.hpp"

#include "agent/allocation/record_file.hpp"
#include "agent/index/server/routing.hpp"
#include "common/base/log.hpp"
#include "common/base/overloaded.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kDrainCheckInterval = 20ms;

/// A TensorBoard: its container, the mirror that fills its tree, and its entry in the gateway.
class Board final : public LocalWorkload {
 public:
  Board(const BoardContext& context, const Record& record, const Path& folder, bool is_adopted,
        std::optional<LauncherChannel> warm_launcher)
      : LocalWorkload(Kind::Board, record.spec.id, record, folder, context.driver, context.send),
        context_(context),
        spec_(record.spec),
        paths_{folder, context.beside_cache},
        serving_{record.uses_python_loader, record.scalar_samples},
        launcher_(std::move(warm_launcher)),
        owner_has_others_starting_(!is_adopted && context.start_gate->count_starting(spec_.owner_id) > 0),
        refreshes_on_next_run_(is_adopted) {
    if (!record.ready) starting_token_ = context.start_gate->note_starting(spec_.owner_id);
    // The master sends requests as soon as the link is up, which may be before the supervisor's first action.
    if (record.ready && !record.exit) open_to_requests();
  }

  void handle(const protocol::MasterMessage& message) override {
    std::visit(Overloaded{[this](const protocol::Run& order) {
                            const Lock lock(mutex_);
                            new_sources_ = {
                                order.spec.sources,
                                {order.spec.allowed_paths, context_.state_dir, order.spec.account}};
                            registry_login_ = order.spec.registry_login;
                            order_arrived_.notify_all();
                            // A `Refresh` may have been lost with the last link.
                            needs_refresh_ = std::exchange(refreshes_on_next_run_, true);
                          },
                          [this](const protocol::Refresh& /*order*/) {
                            const Lock lock(mutex_);
                            needs_refresh_ = true;
                          },
                          [this](const protocol::CloseIfIdle& order) {
                            if (const auto idleness = context_.gateway.close_if_idle(order))
                              context_.send(*idleness);
                          },
                          [this](const protocol::Reopen& /*order*/) { context_.gateway.reopen(spec_.id); },
                          [](const auto& /*other*/) {}},
               message);
    LocalWorkload::handle(message);
  }

  std::optional<Event> perform(const Action& action, const Interrupts& interrupts) override {
    std::visit(
        Overloaded{[&](const action::Prepare& /*step*/) { prepare(interrupts.stop); },
                   [this](const action::Watch& /*step*/) { begin_watching(); },
                   [this](const action::OpenToRequests& /*step*/) { open_to_requests(); },
                   [this](const action::CloseToRequests& /*step*/) {
                     in_flight_ = context_.gateway.remove(spec_.id);
                   },
                   [this](const action::StopWatching& /*step*/) { detach(); },
                   [this](const action::DeleteTree& /*step*/) { std::filesystem::remove_all(paths_.logs()); },
                   [this](const action::DeleteFiles& /*step*/) { std::filesystem::remove_all(paths_.root); },
                   [](const auto& /*other*/) {}},
        action);
    return LocalWorkload::perform(action, interrupts);
  }

  Observation observe(const Interrupts& /*interrupts*/) override {
    Observation seen;
    observe_end(seen, spec_.memory_bytes);
    if (!seen.events.empty()) return seen;
    // The mirror stays during a drain, because some of the requests are for its data server.
    if (in_flight_) {
      if (in_flight_->expired()) seen.events.emplace_back(event::Drained{});
      seen.next = now() + kDrainCheckInterval;
      return seen;
    }
    pass_on_orders();
    launcher_->receive();
    if (std::optional<protocol::Exit> failure = mirror_->failure())
      return {{event::Broken{std::move(*failure)}}};
    load_or_reload(seen);
    seen.descriptor = launcher_->descriptor();
    return seen;
  }

  void detach() override {
    context_.gateway.remove(spec_.id);
    LocalWorkload::detach();
    mirror_.reset();
    launcher_.reset();
    start_slot_.reset();
    starting_token_.reset();
  }

 private:
  void prepare(const std::stop_token& stop) {
    launcher_.emplace(paths_.control(), paths_.board_socket());
    if (owner_has_others_starting_) {
      // A mirror costs a process and a pass over the sources, so one user's many boards take turns at that
      // too.
      make_readable_directory(paths_.logs());
    } else {
      // The first pass runs while the image is pulled and Python starts.
      start_mirror();
    }
    const Driver::Progress progress = progress_to_log();
    context_.driver.prepare({with_registry_login(stop)}, progress, stop);
    start_slot_ = context_.start_gate->enter(
        spec_.owner_id, [&progress] { progress("Waiting for other boards of its owner to start first"); },
        stop);
  }

  /// An adopted board has no login until the master repeats its order.
  protocol::AllocationSpec with_registry_login(const std::stop_token& stop) {
    protocol::AllocationSpec spec = spec_;
    if (spec.registry_login.registry.empty()) return spec;
    Lock lock(mutex_);
    order_arrived_.wait_for(lock, stop, spec.pull_timeout_ms * 1ms,
                            [this]() REQUIRES(mutex_) { return registry_login_.has_value(); });
    spec.registry_login = registry_login_.value_or(protocol::RegistryLogin());
    return spec;
  }

  Container describe_container() override {
    Container container{spec_};
    container.spec.id = container_id();
    container.spec.mounts = resolve_mounts(spec_, context_.state_dir);
    return container;
  }

  void begin_watching() {
    if (launcher_ && container_id().starts_with(kWarmPrefix)) {
      reporter().report_ahead_of_logs();
      reporter().note(protocol::LogLevel::Info, "Starting in the container " + container_id());
    }
    if (!launcher_) launcher_.emplace(paths_.control(), paths_.board_socket());
    if (!mirror_) start_mirror();
  }

  void start_mirror() {
    const FetchFeed feed = [this](protocol::FeedRequest request, const auto& take,
                                  const std::stop_token& stop) {
      request.allocation_id = spec_.id;
      context_.feed(std::move(request), take, stop);
    };
    const AskVisibility ask = [this](protocol::VisibilityQuestion question, const std::stop_token& stop) {
      question.allocation_id = spec_.id;
      return context_.ask_visibility(std::move(question), stop);
    };
    // A source that hangs is no reason to fail the board, so at half of its timeout it starts with nothing.
    const Mirror::Setup setup{.tenant = {spec_.id, spec_.owner_id},
                              .tree = paths_.logs(),
                              .scratch = paths_.scratch(),
                              .data_socket = paths_.control() / data::kDataSocketName,
                              .memory_bytes = spec_.memory_bytes,
                              .first_event_timeout = spec_.start_timeout_ms * 1ms / 2};
    mirror_.emplace(context_.cache, feed, ask, setup, [this] { wakeup().wake(); });
    pass_on_orders();
  }

  void pass_on_orders() {
    const Lock lock(mutex_);
    if (new_sources_) mirror_->show(*std::exchange(new_sources_, std::nullopt));
    if (std::exchange(needs_refresh_, false)) mirror_->poll_soon();
  }

  void load_or_reload(Observation& seen) {
    using State = LauncherChannel::State;
    const bool has_data = mirror_->is_serving();
    reporter().flush();
    reporter().set_sources(mirror_->statuses());
    if (launcher_->state() == State::Waiting && has_data) {
      mirror_->take_reload();
      launcher_->load(spec_.tensorboard_args);
    } else if (launcher_->state() == State::Serving) {
      if (mirror_->take_reload()) launcher_->reload();
      serving_ = launcher_->loader();
      mirror_->set_missing_plugins(launcher_->missing_plugins());
      starting_token_.reset();
      seen.events.emplace_back(serving_);
    }
    // A launcher that still waits has no sources yet, and takes no core meanwhile.
    if (launcher_->state() == State::Serving || launcher_->state() == State::Waiting) start_slot_.reset();
  }

  void open_to_requests() const {
    context_.gateway.add(spec_.id,
                         {paths_.board_socket(), paths_.control() / data::kDataSocketName,
                          serving_.uses_python_loader, paths_.logs()},
                         serving_.scalar_samples);
  }

  const BoardContext& context_;
  /// The spec has no sources. An adopted board reads none until the master repeats its order.
  const protocol::AllocationSpec spec_;
  BoardFolder paths_;
  event::Serving serving_;
  std::optional<LauncherChannel> launcher_;
  /// The board's owner had another board starting on this agent when this one began.
  bool owner_has_others_starting_;
  /// This counts the board as starting until it serves or ends.
  std::shared_ptr<void> starting_token_;
  /// The board's place at the start gate, until the launcher serves or must wait for its sources.
  std::shared_ptr<void> start_slot_;
  /// This is set once the board is closed to requests, and expires with the last of them.
  std::optional<std::weak_ptr<const void>> in_flight_;

  Mutex mutex_;
  std::optional<Mirror::Sources> new_sources_ GUARDED_BY(mutex_);
  std::optional<protocol::RegistryLogin> registry_login_ GUARDED_BY(mutex_);
  Condition order_arrived_;
  bool needs_refresh_ GUARDED_BY(mutex_) = false;
  bool refreshes_on_next_run_ GUARDED_BY(mutex_);
  std::optional<Mirror> mirror_;
};

}  // namespace

NewAllocation begin_board(const BoardContext& context, protocol::AllocationSpec spec,
                          std::optional<WarmContainer> warm) {
  const Path folder = boards_folder(context.state_dir) / (warm ? warm->id : spec.id);
  // The record is saved, so it must hold no credentials.
  spec.sources.clear();
  spec.registry_login = {.registry = spec.registry_login.registry};
  const Record record{
      .spec = std::move(spec), .started = warm.has_value(), .launcher_version = kLauncherVersion};
  return {Lifecycle::begin(Kind::Board, record),
          std::make_unique<Board>(context, record, folder, false,
                                  warm ? std::optional(std::move(warm->launcher)) : std::nullopt)};
}

void adopt_boards(const BoardContext& context, AllocationTable& table) {
  int count = 0;
  for (FoundRecord& found : find_records(boards_folder(context.state_dir), Kind::Board)) {
    std::optional<Record>& record = found.record;
    // A board can be started again, so its container is simply removed as an orphan.
    if (!record || !protocol::is_valid_name(record->spec.id)) {
      std::filesystem::remove_all(found.folder);
      continue;
    }
    if (record->launcher_version != kLauncherVersion && !record->exit) {
      record->exit = {protocol::ExitCause::Crashed,
                      "another version of the agent started this TensorBoard, so it is started again"};
    }
    table.adopt(record->spec.id, [&] {
      return NewAllocation{Lifecycle::adopt(Kind::Board, record),
                           std::make_unique<Board>(context, *record, found.folder, true, std::nullopt)};
    });
    ++count;
  }
  if (count > 0) log::info("allocations adopted: {}", count);
}

}  // namespace tbhub::agent
