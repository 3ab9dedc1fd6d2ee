// A trial's reported metrics as `det experiment describe` and `det trial describe` read them.

#include "master/compat/determined/workloads.hpp"

#include <nlohmann/json.hpp>

#include "master/compat/determined/routes.hpp"
#include "master/experiments/lookup.hpp"
#include "master/http/replies.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxWorkloads = 2000000;
/// A larger `limit` gets this many, and `det` then reads on.
constexpr std::size_t kMaxWorkloadsInPage = 1000;
constexpr std::size_t kMaxKeptLists = 4;
constexpr Duration kWorkloadsLifetime = 1min;

struct Metric {
  std::string name;
  bool is_validation = false;
};

/// Returns nothing for a metric of any other group than training and validation.
std::optional<Metric> metric_of(const std::string& tag, const Series& series) {
  if (series.group.empty()) {
    const std::string name = tag.substr(kMetricPrefix.size());
    return Metric{name, name.starts_with("val")};
  }
  if (series.group != kTrainingGroup && series.group != "validation") return std::nullopt;
  return Metric{series.name, series.group != kTrainingGroup};
}

std::vector<Workload> find_workloads(MetricTable& metrics, const Trial& trial) {
  std::vector<Workload> found;
  std::vector<MetricChunk> chunks;
  do {
    chunks = metrics.chunks(trial.id, 0, chunks.empty() ? nullptr : &chunks.back());
    const std::ptrdiff_t known = std::ssize(found);
    for (const MetricChunk& chunk : chunks) {
      const auto series = trial.series.find(chunk.tag);
      const std::optional<Metric> metric =
          series == trial.series.end() ? std::nullopt : metric_of(chunk.tag, series->second);
      if (!metric) continue;
      for (const Point& point : chunk.points) found.push_back({point.step, metric->is_validation});
    }
    std::sort(found.begin() + known, found.end());
    std::ranges::inplace_merge(found, found.begin() + known);
    found.erase(std::ranges::unique(found).begin(), found.end());
    if (found.size() > kMaxWorkloads) {
      throw Error(Code::FailedPrecondition,
                  "trial {} has reported over {} steps; download them from its board instead", trial.id,
                  kMaxWorkloads);
    }
  } while (chunks.size() == MetricTable::kChunksPerPage);
  return found;
}

/// Returns the workloads from `first` to `last`, both included.
Json workload_objects(MetricTable& metrics, const Trial& trial, Workload first, Workload last) {
  std::map<Workload, Json> objects;
  for (const auto& [tag, series] : trial.series) {
    const std::optional<Metric> metric = metric_of(tag, series);
    if (!metric) continue;
    for (const Point& point : metrics.points(trial.id, tag, first.step, last.step)) {
      const Workload workload{point.step, metric->is_validation};
      if (workload < first || workload > last) continue;
      Json& object = objects[workload];
      object["metrics"]["avgMetrics"][metric->name] = number_json(point.value);
      object.update({{"totalBatches", point.step},
                     {"numInputs", 0},
                     {"endTime", format_time(from_micros(point.time_us))}});
    }
  }
  Json list = Json::array();
  for (auto& [workload, object] : objects)
    list.push_back({{workload.is_validation ? "validation" : "training", std::move(object)}});
  return list;
}

http::Response list_workloads(const DeterminedServices& services, const Call& call) {
  const Trial trial = trial_for(services.database, call);
  const http::Query query = call.query();
  MetricTable metrics(services.database);
  const WorkloadCache::List all = services.workloads.of(metrics, trial, query.count("offset") == 0);
  Page page(query, all->size());
  page.end = std::min(page.end, page.begin + kMaxWorkloadsInPage);
  if (page.end == page.total) services.workloads.forget(trial.id);
  return reply({{"workloads", page.begin == page.end ? Json::array()
                                                     : workload_objects(metrics, trial, all->at(page.begin),
                                                                        all->at(page.end - 1))},
                {"pagination", page.pagination()}});
}

}  // namespace

WorkloadCache::List WorkloadCache::of(MetricTable& metrics, const Trial& trial, bool is_first_page) {
  if (!is_first_page) {
    const Lock lock(mutex_);
    const auto kept = std::ranges::find(entries_, trial.id, &Entry::trial_id);
    if (kept != entries_.end() && now() < kept->found_at + kWorkloadsLifetime) return kept->list;
  }
  List list = std::make_shared<std::vector<Workload>>(find_workloads(metrics, trial));
  forget(trial.id);
  const Lock lock(mutex_);
  if (entries_.size() == kMaxKeptLists) entries_.erase(entries_.begin());
  entries_.push_back({trial.id, list, now()});
  return list;
}

void WorkloadCache::forget(int trial_id) {
  const Lock lock(mutex_);
  std::erase_if(entries_, [trial_id](const Entry& entry) { return entry.trial_id == trial_id; });
}

RouteTable<DeterminedServices> workload_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"GET", "/api/v1/trials/{id}/workloads", Viewer, Worker, Retry}, list_workloads},
  };
}

}  // namespace tbhub::master
