#include "agent/summaries/readers.hpp"

#include "agent/index/server/routing.hpp"
#include "common/base/log.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

/// A master has fewer open at once.
constexpr std::size_t kMaxReaders = 32;

protocol::Answer refusal_of_reader(std::int64_t request_id, std::string why) {
  return {request_id, {{protocol::PathState::Unreadable, std::move(why)}}};
}

}  // namespace

class Readers::Reader {
 public:
  Reader(const Context& context, protocol::OpenReader order, std::function<void()> changed)
      : context_(context),
        id_(order.reader_id),
        request_id_(order.request_id),
        folder_(context.state_dir / "readers" / id_) {
    make_private_directory(folder_);
    const FetchFeed feed = [trials = std::move(order.trials)](const protocol::FeedRequest& request,
                                                              const auto& take,
                                                              const std::stop_token& /*stop*/) {
      if (request.revisions.empty()) std::ranges::for_each(trials, take);
    };
    const AskVisibility ask = [this](protocol::VisibilityQuestion question, const std::stop_token& stop) {
      question.allocation_id = id_;
      return context_.ask_visibility(std::move(question), stop);
    };
    const Mirror::Setup setup{.tenant = {fmt::format("readers of user {}", order.owner_id), order.owner_id},
                              .tree = folder_ / "tree",
                              .scratch = folder_ / "scratch",
                              .data_socket = folder_ / data::kDataSocketName,
                              .memory_bytes = order.memory_bytes};
    mirror_.emplace(context.cache, feed, ask, setup, std::move(changed));
    mirror_->show({{std::move(order.source)}, {order.allowed_paths, context.state_dir, order.account}});
  }
  Reader(const Reader&) = delete;

  ~Reader() {
    context_.gateway.remove(id_);
    mirror_.reset();
    std::error_code ignored;
    std::filesystem::remove_all(folder_, ignored);
  }

  /// Answers the master once the data server listens. Returns false if the mirror has given up.
  bool advance() {
    if (const std::optional<protocol::Exit> failure = mirror_->failure()) {
      log::warning("cannot read trials' event files: {}", failure->message);
      if (!has_answered_) context_.send(refusal_of_reader(request_id_, failure->message));
      return false;
    }
    if (has_answered_ || !mirror_->is_serving()) return true;
    context_.gateway.add(id_, {folder_ / "none", folder_ / data::kDataSocketName}, std::nullopt);
    context_.send(protocol::Answer{request_id_, {{protocol::PathState::Folder}}});
    return has_answered_ = true;
  }

 private:
  const Context& context_;
  std::string id_;
  std::int64_t request_id_;
  Path folder_;
  bool has_answered_ = false;
  std::optional<Mirror> mirror_;
};

Readers::Readers(Context context)
    : context_(std::move(context)),
      thread_(start_loop("the readers of summaries", [this](const std::stop_token& stop) { run(stop); })) {}

void Readers::open(protocol::OpenReader order) {
  Lock lock(mutex_);
  if (wanted_.size() >= kMaxReaders || !protocol::is_valid_name(order.reader_id)) {
    lock.unlock();
    return context_.send(refusal_of_reader(order.request_id, "it is reading too many experiments"));
  }
  wanted_.insert(order.reader_id);
  new_orders_.push_back(std::move(order));
  lock.unlock();
  note_change();
}

void Readers::close(const std::string& reader_id) {
  Lock lock(mutex_);
  wanted_.erase(reader_id);
  lock.unlock();
  note_change();
}

void Readers::close_all() {
  Lock lock(mutex_);
  wanted_.clear();
  lock.unlock();
  note_change();
}

void Readers::note_change() {
  const Lock lock(mutex_);
  has_changes_ = true;
  changed_.notify_one();
}

void Readers::run(const std::stop_token& stop) {
  std::filesystem::remove_all(context_.state_dir / "readers");
  std::map<std::string, Reader> readers;
  while (true) {
    Lock lock(mutex_);
    if (!changed_.wait(lock, stop, [this]() REQUIRES(mutex_) { return has_changes_; }) ||
        stop.stop_requested())
      return;
    has_changes_ = false;
    std::vector<protocol::OpenReader> orders = std::exchange(new_orders_, {});
    const std::set<std::string> wanted = wanted_;
    lock.unlock();
    for (protocol::OpenReader& order : orders) {
      const std::string id = order.reader_id;
      const std::int64_t request_id = order.request_id;
      try {
        readers.try_emplace(id, context_, std::move(order), [this] { note_change(); });
      } catch (const std::exception& error) {
        context_.send(refusal_of_reader(request_id, error.what()));
      }
    }
    for (auto entry = readers.begin(); entry != readers.end();)
      entry =
          wanted.contains(entry->first) && entry->second.advance() ? std::next(entry) : readers.erase(entry);
  }
}

}  // namespace tbhub::agent
