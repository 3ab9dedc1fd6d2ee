// Renders stored metrics as event files, for the agent that runs a board on them.

#include <nlohmann/json.hpp>

#include "common/base/log.hpp"
#include "common/events/summaries.hpp"
#include "common/protocol/feed.hpp"
#include "master/experiments/experiment_tables.hpp"
#include "master/experiments/metric_table.hpp"
#include "master/experiments/routes.hpp"
#include "master/experiments/trial_logs.hpp"
#include "master/experiments/visibility.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kFeedPieceBytes = 512 * kKiB;

double seconds_of(std::int64_t micros) { return static_cast<double>(micros) / 1e6; }

class Feed final : public http::BodyStream, public std::enable_shared_from_this<Feed> {
 public:
  Feed(const ExperimentServices& services, const CallContext& context, const Board& board,
       const Source& source, protocol::FeedRequest request)
      : services_(services),
        context_(context),
        viewers_{board.owner_id, board.has_other_viewers()},
        experiment_path_(source.experiment_path),
        revisions_(std::move(request.revisions)),
        trials_(ExperimentTables(services.database)
                    .changed_trials(source.experiment_id, source.trial_ids, revisions_)) {
    std::vector<int> known;
    known.reserve(revisions_.size());
    for (const auto& [id, revision] : revisions_) known.push_back(id);
    deleted_ = ExperimentTables(services.database).missing_trials(source.experiment_id, known);
  }

  void next(std::function<void(Piece)> deliver) override {
    if (!services_.workers.submit({std::to_string(viewers_.owner_id)},
                                  [self = shared_from_this(), deliver] { deliver(self->produce()); }))
      deliver({.failed = true});
  }

 private:
  Piece produce() {
    Piece piece;
    for (const int id : std::exchange(deleted_, {}))
      append_encoded(piece.bytes, protocol::TrialUpdate{.trial_id = id, .is_deleted = true});
    try {
      while (position_ < trials_.size() && piece.bytes.size() < kFeedPieceBytes)
        append_encoded(piece.bytes, next_update());
    } catch (const Error& error) {
      log::warning("cannot read an experiment's metrics: {}", error.what());
      piece.failed = true;
    }
    piece.last = position_ == trials_.size();
    return piece;
  }

  protocol::TrialUpdate next_update() {
    const Trial& trial = trials_[position_];
    std::int64_t known = revisions_[trial.id];
    if (known < trial.rewritten_at || known > trial.revision) known = 0;
    protocol::TrialUpdate update = describe_logs(context_, trial, experiment_path_, viewers_);
    update.replaces = known == 0 && !previous_;
    const events::Hyperparameters hparams =
        update.replaces ? events::hyperparameters_of(parse_json(trial.hparams)) : events::Hyperparameters();
    if (!hparams.empty())
      events::append_hyperparameters(update.records, hparams, seconds_of(to_micros(trial.created_at)));
    for (const Resume& resume : trial.resumes) {
      if (update.replaces) events::append_restart(update.records, resume.step, seconds_of(resume.time_us));
    }

    std::vector<MetricChunk> chunks;
    if (!trial.series.empty())
      chunks = MetricTable(services_.database).chunks(trial.id, known, previous_ ? &*previous_ : nullptr);
    for (const MetricChunk& chunk : chunks) {
      for (const Point& point : chunk.points) {
        // Points that came after the trials were listed wait for the next request.
        if (point.revision <= known || point.revision > trial.revision) continue;
        events::append_scalar(update.records, chunk.tag, point.step, seconds_of(point.time_us), point.value);
      }
    }
    if (chunks.size() == MetricTable::kChunksPerPage) {
      previous_ = std::move(chunks.back());
    } else {
      update.revision = trial.revision;
      previous_.reset();
      ++position_;
    }
    return update;
  }

  const ExperimentServices& services_;
  const CallContext& context_;
  LogsViewers viewers_;
  std::string experiment_path_;
  std::map<int, std::int64_t> revisions_;
  std::vector<Trial> trials_;
  /// The trials that the agent has and the database does not.
  std::vector<int> deleted_;
  std::size_t position_ = 0;
  /// The last chunk sent of the trial at `position_`.
  std::optional<MetricChunk> previous_;
};

http::Response feed_agent(const ExperimentServices& services, const Call& call) {
  protocol::FeedRequest request = protocol::decode_feed_request(call.request.body);
  if (const BoardPtr board = board_of_calling_agent(call, request.allocation_id)) {
    for (const Source& source : board->sources) {
      if (source.experiment_id == 0 || source.experiment_id != request.experiment_id) continue;
      return {.headers = {{"Content-Type", "application/octet-stream"}},
              .stream = std::make_shared<Feed>(services, call.context, *board, source, std::move(request))};
    }
  }
  throw Error(Code::NotFound, "this agent runs no board on experiment {}", request.experiment_id);
}

}  // namespace

RouteTable<ExperimentServices> feed_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", protocol::kFeedPath, Access::Agent, Worker, Retry, 16 * kMiB}, feed_agent},
  };
}

}  // namespace tbhub::master
