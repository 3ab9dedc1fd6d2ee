#include "agent/job/rank.hpp"

#include <netinet/in.h>

#include <csignal>

#include "agent/job/rank_container.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

using protocol::Exit;
using protocol::ExitCause;
using protocol::LogLevel;
using protocol::Phase;
using Step = protocol::RunJob::Step;

/// For saving a checkpoint, between SIGTERM and SIGKILL.
constexpr Duration kGrace = 10s;
constexpr Duration kUploadPatience = 5min;
constexpr Duration kRetryInterval = 1s;
/// Vertex AI's.
constexpr int kUsualPort = 2222;

/// Holds a free port of this machine.
std::pair<Fd, int> reserve_port() {
  Fd holder(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  sockaddr_in address{.sin_family = AF_INET};
  auto* general = reinterpret_cast<sockaddr*>(&address);
  socklen_t size = sizeof address;
  if (!holder || bind(holder.get(), general, size) != 0 || getsockname(holder.get(), general, &size) != 0)
    throw_errno("cannot find a free port");
  return {std::move(holder), ntohs(address.sin_port)};
}

/// A folder without a record would be taken for that of a rank that may have run.
void make_with_record(const Path& folder, const RankRecord& record) {
  const Path draft = folder.parent_path() / ("." + folder.filename().string());
  make_private_directory(draft);
  save_rank_record(draft, record, Durability::Cached);
  std::filesystem::rename(draft, folder);
}

bool is_on_one_network(const protocol::RankSpec& rank) {
  return std::ranges::all_of(rank.peers, [](const protocol::Peer& peer) { return peer.host.empty(); });
}

}  // namespace

RankSupervisor::RankSupervisor(const RankContext& context, std::string id, RankRecord record)
    : context_(context),
      id_(std::move(id)),
      folder_(host.ranks() / id_),
      record_(std::move(record)),
      reporter_(id_, Phase::Pulling, host.send, kRankLogRules),
      thread_([this] { run(); }) {}

RankSupervisor::~RankSupervisor() {
  tell([](News& news) { news.is_leaving = true; });
  interrupt_.request_stop();
  departure_.request_stop();
}

void RankSupervisor::obey(const protocol::RunJob& order) {
  tell([this, &order](News& news) {
    news.order = std::make_shared<protocol::RunJob>(order);
    news.is_stopping = news.is_stopping || order.step == Step::Stop;
    pass_on_order();
  });
  if (order.step == Step::Stop) interrupt_.request_stop();
}

void RankSupervisor::pass_on_order() {
  if (profiler_ != nullptr) profiler_->obey(news_.order->capture);
  if (monitor_ != nullptr) monitor_->set_on(news_.order->is_monitored);
}

void RankSupervisor::attach(RankProfiler* profiler, RankMonitor* monitor) {
  const std::lock_guard lock(mutex_);
  profiler_ = profiler;
  monitor_ = monitor;
  pass_on_order();
}

std::optional<protocol::RankSample> RankSupervisor::sample() const {
  const std::lock_guard lock(mutex_);
  return monitor_ == nullptr ? std::nullopt : std::optional(monitor_->sample());
}

void RankSupervisor::release() {
  tell([](News& news) { news.is_stopping = news.is_released = true; });
  interrupt_.request_stop();
}

bool RankSupervisor::released() const { return news().is_released; }

void RankSupervisor::tell(const std::function<void(News&)>& change) {
  const std::lock_guard lock(mutex_);
  change(news_);
  changed_.notify_all();
}

RankSupervisor::News RankSupervisor::await(const std::function<bool(const News&)>& is_enough,
                                           Duration limit) const {
  std::unique_lock lock(mutex_);
  const auto is_over = [&] { return news_.is_leaving || is_enough(news_); };
  if (limit == Duration::max()) {
    changed_.wait(lock, is_over);
  } else {
    changed_.wait_for(lock, limit, is_over);
  }
  return news_;
}

RankSupervisor::News RankSupervisor::news() const {
  const std::lock_guard lock(mutex_);
  return news_;
}

void RankSupervisor::run() {
  const News first = await([](const News& news) { return news.order || news.is_released; });
  if (first.is_leaving || !(first.order ? see_through(*first.order) : remove_container())) return;
  if (!await([](const News& news) { return news.is_released; }).is_released) return;
  forget_short_name(RankFiles::hook_folder_in(folder_));
  delete_tree(folder_);
  finished_ = true;
}

bool RankSupervisor::see_through(const protocol::RunJob& order) {
  RankFiles files(context_, folder_, order);
  Uploader uploader(files.upload_targets(), context_.disk_bytes,
                    [this](const std::string& text) { reporter_.note(LogLevel::Warning, text); });
  try {
    if (!exists(folder_)) make_with_record(folder_, record_);
    reporter_.open_log(folder_ / "log.jsonl");
    if (!record_.exit) {
      RankProfiler profiler(context_, files, reporter_);
      const bool has_begun = record_.started && !context_.driver.is_unstarted(id_);
      if (has_begun || start(files)) {
        record_.exit = watch(files, uploader, profiler);
        if (record_.exit) profiler.finish(departure_.get_token());
      } else if (news().is_stopping) {
        record_.exit = Exit{};
      }
    }
    if (record_.exit) save_rank_record(folder_, record_, Durability::Cached);
  } catch (const std::exception& error) {
    // An interrupted pull ends with an error that is nobody's fault.
    if (!record_.exit && !news().is_leaving) record_.exit = {ExitCause::StartFailed, error.what()};
  }
  if (!record_.exit) return false;
  Exit exit = *record_.exit;
  if (!remove_container() || !upload_the_rest(files, uploader, exit)) return false;
  reporter_.set_phase(Phase::Exited, exit);
  return true;
}

bool RankSupervisor::start(const RankFiles& files) {
  const News given = news();
  if (given.is_stopping) return false;
  Fd port_holder;
  if (record_.port == 0 && context_.has_containers() && is_on_one_network(given.order->rank))
    record_.port = kUsualPort;
  if (record_.port == 0) std::tie(port_holder, record_.port) = reserve_port();
  save_rank_record(folder_, record_, Durability::Cached);
  context_.driver.prepare(
      given.order->container, [this](std::string_view line) { reporter_.note(LogLevel::Info, line); },
      interrupt_.get_token());
  const RankPaths paths = files.prepare(interrupt_.get_token());
  reporter_.set_port(record_.port);
  reporter_.set_phase(Phase::Starting);

  const News word =
      await([](const News& news) { return news.is_stopping || news.order->step == Step::Start; });
  if (word.is_stopping || word.is_leaving) return false;
  Container container = container_of(*word.order, paths, context_.masters(), context_.has_containers());
  container.user = job_user(container.spec.account);
  port_holder = Fd();
  context_.driver.start(container, [this] {
    record_.started = true;
    // Also after a power cut, the agent must know not to start it again.
    save_rank_record(folder_, record_, Durability::Synced);
  });
  return true;
}

std::optional<Exit> RankSupervisor::watch(RankFiles& files, Uploader& uploader, RankProfiler& profiler) {
  const protocol::RunJob& order = files.order();
  RankMonitor monitor(context_, files, profiler, reporter_);
  attach(&profiler, &monitor);
  const auto detach = [](RankSupervisor* self) { self->attach(nullptr, nullptr); };
  const std::unique_ptr<RankSupervisor, decltype(detach)> attachment(this, detach);
  reporter_.set_phase(Phase::Running);
  std::optional<Ending> ending;
  const std::jthread follower([&](const std::stop_token& stop) {
    yield_to_other_threads();
    try {
      ending = context_.driver.follow(
          id_, reporter_.last_output_time(),
          [&](Time time, std::string_view line) { reporter_.output(time, shown_line(line, order.rank)); },
          stop);
    } catch (const std::exception& error) {
      log::error("cannot follow allocation {}: {}", id_, error.what());
    }
    tell([](News& news) { news.has_ended = true; });
  });

  const auto is_too_large = [&] { return uploader.is_overfull() || profiler.is_overfull(); };
  News latest;
  while (!latest.has_ended && !latest.is_stopping && !latest.is_leaving && !is_too_large()) {
    latest = await([](const News& news) { return news.has_ended || news.is_stopping; }, kRetryInterval);
    reporter_.flush();
    if (files.renew(*latest.order)) uploader.retarget(files.upload_targets());
  }
  if (latest.is_leaving) return std::nullopt;
  if (latest.has_ended) return exit_of(ending.value_or(Ending{}), order);
  for (const bool is_polite : {true, false}) {
    if (latest.has_ended || latest.is_leaving) break;
    signal(is_polite);
    latest = await([](const News& news) { return news.has_ended; }, kGrace);
  }
  if (latest.is_stopping) return Exit{};
  return Exit{ExitCause::Crashed, fmt::format("its files came to be {}; have it pack small files, and delete "
                                              "old checkpoints, which stay in the store",
                                              over_limits(context_.disk_bytes))};
}

void RankSupervisor::signal(bool is_polite) {
  try {
    context_.driver.signal(id_, is_polite);
  } catch (const std::exception& error) {
    log::debug("cannot signal allocation {}: {}", id_, error.what());  // it may just have ended
  }
}

Exit RankSupervisor::exit_of(const Ending& ending, const protocol::RunJob& order) {
  if (!ending.code)
    return {ExitCause::Crashed, reporter_.explain("it has gone from its agent, without an exit code", false)};
  const int code = *ending.code;
  if (code == 0) return {ExitCause::Finished, "", 0};
  if (ending.out_of_memory) {
    const std::string cause = fmt::format("it ran out of memory at its limit of {}; ask for more",
                                          format_size(order.container.memory_bytes));
    return {ExitCause::OutOfMemory, reporter_.explain(cause, false), code};
  }
  const std::string signal = code > kSignalCodes && code < kSignalCodes + NSIG
                                 ? fmt::format(", as after signal {}", code - kSignalCodes)
                                 : "";
  return {ExitCause::Crashed, reporter_.explain(fmt::format("it exited with code {}{}", code, signal), false),
          code};
}

bool RankSupervisor::remove_container() {
  while (true) {
    try {
      context_.driver.remove(id_);
      return true;
    } catch (const std::exception& error) {
      log::warning("cannot remove allocation {} yet: {}", id_, error.what());
    }
    if (await([](const News& /*news*/) { return false; }, kRetryInterval).is_leaving) return false;
  }
}

bool RankSupervisor::upload_the_rest(RankFiles& files, Uploader& uploader, Exit& exit) {
  const Time limit = now() + kUploadPatience;
  const auto finish = [&] {
    if (files.renew(*news().order)) uploader.retarget(files.upload_targets());
    return uploader.finish(departure_.get_token());
  };
  std::optional<Uploader::Problem> problem = finish();
  while (problem && problem->may_pass && now() < limit &&
         !await([](const News& /*news*/) { return false; }, kRetryInterval).is_leaving)
    problem = finish();
  if (!problem) return true;
  if (news().is_leaving) return false;
  std::string message = "its files could not all be uploaded: " + problem->text;
  try {
    message += fmt::format(". They are kept on its agent, in {}", files.set_aside().string());
  } catch (const std::system_error& error) {
    log::warning("cannot keep the files of allocation {}: {}", id_, error.what());
  }
  reporter_.note(LogLevel::Error, message);
  if (exit.cause != ExitCause::Finished) return true;
  exit = {ExitCause::Crashed, message, exit.code};
  // With its files moved, a later agent would take it for a success.
  record_.exit = exit;
  try {
    save_rank_record(folder_, record_, Durability::Cached);
  } catch (const std::system_error& error) {
    log::warning("cannot save the end of allocation {}: {}", id_, error.what());
  }
  return true;
}

}  // namespace tbhub::agent
