#include "agent/job/rank.hpp"

#include <netinet/in.h>

#include "agent/allocation/record_file.hpp"
#include "agent/job/rank_container.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/overloaded.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kRankCheckInterval = 1s;
/// Vertex AI gives its ranks this port.
constexpr int kDefaultRankPort = 2222;

/// Returns a free port of this machine, and the socket that holds it.
std::pair<Fd, int> reserve_port() {
  Fd holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET};
  auto* general = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (!holder || bind(holder.get(), general, size) != 0 || getsockname(holder.get(), general, &size) != 0)
    throw_errno("cannot find a free port");
  return {std::move(holder), ntohs(address.sin_port)};
}

bool is_on_one_network(const protocol::RankSpec& rank) {
  return std::ranges::all_of(rank.peers, [](const protocol::Peer& peer) { return peer.host.empty(); });
}

}  // namespace

NewAllocation begin_rank(const RankContext& context, const std::string& id) {
  return {Lifecycle::begin(Kind::Rank, {}), std::make_unique<Rank>(context, id)};
}

void adopt_ranks(const RankContext& context, AllocationTable& table) {
  const std::vector<FoundRecord> ranks = find_records(ranks_folder(context.state_dir), Kind::Rank);
  for (const FoundRecord& found : ranks) {
    const std::string id = found.folder.filename();
    table.adopt(id, [&] {
      return NewAllocation{Lifecycle::adopt(Kind::Rank, found.record), std::make_unique<Rank>(context, id)};
    });
  }
  if (!ranks.empty()) log::info("ranks of jobs adopted: {}", ranks.size());
}

Rank::Rank(const RankContext& context, const std::string& id)
    : LocalWorkload(Kind::Rank, id, {}, ranks_folder(context.state_dir) / id, context.driver, context.send),
      context_(context) {}

void Rank::handle(const protocol::MasterMessage& message) {
  LocalWorkload::handle(message);
  const auto* order = std::get_if<protocol::RunJob>(&message);
  if (order == nullptr) return;
  const Lock lock(mutex_);
  latest_order_ = std::make_shared<protocol::RunJob>(*order);
  if (order->step == protocol::RunJob::Step::Start) start_order_ = latest_order_;
  pass_on_order();
}

void Rank::pass_on_order() {
  if (!monitor_) return;
  profiler_->obey(latest_order_->capture);
  monitor_->set_on(latest_order_->is_monitored);
}

Rank::Order Rank::latest_order() const {
  const Lock lock(mutex_);
  return latest_order_;
}

std::optional<protocol::RankSample> Rank::sample() const {
  const Lock lock(mutex_);
  return monitor_ ? std::optional(monitor_->sample()) : std::nullopt;
}

std::optional<Event> Rank::perform(const Action& action, const Interrupts& interrupts) {
  if (const auto* opening = std::get_if<action::Open>(&action)) {
    // The files come first, so that they are uploaded even if the rest fails.
    files_.emplace(context_, folder(), *latest_order());
    uploader_.emplace(
        files_->upload_targets(), folder() / "parts", context_.disk_bytes,
        [this](const std::string& text) { reporter().note(protocol::LogLevel::Warning, text); });
    LocalWorkload::perform(action, interrupts);
    if (!opening->record.exit) profiler_.emplace(context_, *files_, reporter());
    return std::nullopt;
  }
  std::optional<Event> finding = LocalWorkload::perform(action, interrupts);
  std::visit(
      Overloaded{[&](const action::Prepare& step) {
                   finding = event::PortChosen{prepare(step.port, interrupts.stop)};
                 },
                 [this](const action::Watch& /*step*/) { start_monitor(); },
                 [this](const action::Signal& step) { signal(step.is_graceful); },
                 [&](const action::StopWatching& /*step*/) {
                   if (stop_monitor()) profiler_->finish(interrupts.shutdown);
                   profiler_.reset();
                   port_holder_ = Fd();
                 },
                 [&](const action::Upload& /*step*/) { upload(interrupts.shutdown); },
                 [&](const action::KeepFiles& /*step*/) { finding = event::FilesKept{files_->set_aside()}; },
                 [this](const action::Report& step) {
                   if (step.phase == protocol::Phase::Exited) uploader_.reset();
                 },
                 [this](const action::DeleteFiles& /*step*/) {
                   remove_short_path(RankFiles::hook_folder_in(folder()));
                   delete_tree(folder());
                 },
                 [](const auto& /*other*/) {}},
      action);
  return finding;
}

int Rank::prepare(int port, const std::stop_token& stop) {
  const Order order = latest_order();
  if (port == 0 && context_.has_containers() && is_on_one_network(order->rank)) port = kDefaultRankPort;
  if (port == 0) std::tie(port_holder_, port) = reserve_port();
  context_.driver.prepare({order->container, order->rank}, progress_to_log(), stop);
  paths_ = files_->prepare(stop);
  return port;
}

Container Rank::describe_container() {
  Lock lock(mutex_);
  const Order order = start_order_;
  lock.unlock();
  Container container = container_of(*order, paths_, context_.masters(), context_.has_containers());
  container.user = job_user(container.spec.account);
  port_holder_ = Fd();
  return container;
}

void Rank::log_output(Time time, std::string_view line) {
  reporter().output(time, shown_line(line, files_->order().rank));
}

void Rank::start_monitor() {
  const Lock lock(mutex_);
  monitor_ = std::make_unique<RankMonitor>(context_, *files_, *profiler_, reporter());
  pass_on_order();
}

bool Rank::stop_monitor() {
  Lock lock(mutex_);
  const std::unique_ptr<RankMonitor> monitor = std::move(monitor_);
  // The monitor's thread may be waiting for Docker, so it is joined without the lock.
  lock.unlock();
  return monitor != nullptr;
}

Workload::Observation Rank::observe(const Interrupts& /*interrupts*/) {
  Observation seen{.next = now() + kRankCheckInterval};
  reporter().flush();
  renew_credentials();
  observe_end(seen, files_->order().container.memory_bytes);
  if (uploader_->is_overfull() || profiler_->is_overfull()) {
    seen.events.emplace_back(event::Broken{
        {protocol::ExitCause::Crashed, fmt::format("its files came to be {}; have it pack small files, and "
                                                   "delete old checkpoints, which stay in the store",
                                                   over_limits(context_.disk_bytes))}});
  }
  return seen;
}

void Rank::signal(bool is_graceful) {
  try {
    context_.driver.signal(container_id(), is_graceful);
  } catch (const std::exception& error) {
    log::debug("cannot signal allocation {}: {}", container_id(), error.what());
  }
}

void Rank::renew_credentials() {
  if (files_->renew(*latest_order())) uploader_->set_targets(files_->upload_targets());
}

void Rank::upload(const std::stop_token& stop) {
  if (!uploader_) throw Error(Code::Internal, "the agent could not start to upload them");
  renew_credentials();
  if (const std::optional<Uploader::Problem> problem = uploader_->finish(stop))
    throw Error(problem->is_transient ? Code::Unavailable : Code::FailedPrecondition, "{}", problem->text);
}

void Rank::detach() {
  LocalWorkload::detach();
  stop_monitor();
  profiler_.reset();
  uploader_.reset();
}

}  // namespace tbhub::agent
