#include "agent/index/runs/table.hpp"

#include "agent/index/query/writers.hpp"
#include "common/base/paths.hpp"
#include "common/events/metric_names.hpp"

namespace tbhub::agent::data {
namespace {

std::string_view run_above(std::string_view name) { return folder_of(name).empty() ? "." : folder_of(name); }

class HparamsFinder {
 public:
  explicit HparamsFinder(const RunsByName& runs) : runs_(runs) {
    for (const auto& [name, run] : runs) {
      if (name != "." && run->suffix.empty() && !overview_of(*run).hparams.empty())
        under_.emplace(run_above(name), &overview_of(*run).hparams);
    }
  }

  [[nodiscard]] const events::Hyperparameters& find(std::string_view name, const Run& run) const {
    const events::Hyperparameters& own = overview_of(run).hparams;
    // An earlier training had settings of its own.
    if (!own.empty() || run.is_earlier_training()) return own;
    if (under_.count(name) == 1) return *under_.find(name)->second;
    // The top folder may hold a sweep, and then speaks only for its own phases.
    for (; contains(name, '/') || is_phase_folder(name); name = run_above(name)) {
      const auto above = runs_.find(run_above(name));
      if (above != runs_.end() && !overview_of(*above->second).hparams.empty())
        return overview_of(*above->second).hparams;
    }
    return own;
  }

 private:
  const RunsByName& runs_;
  std::multimap<std::string_view, const events::Hyperparameters*> under_;
};

std::map<std::string_view, bool> find_varying(const std::vector<RunRow>& rows) {
  struct Seen {
    const events::Hyperparameter* first = nullptr;
    std::size_t equal = 0;
  };
  std::map<std::string_view, Seen> seen;
  std::size_t described = 0;
  for (const RunRow& row : rows) {
    described += row.hparams->empty() ? 0 : 1;
    for (const auto& [name, value] : *row.hparams) {
      Seen& values = seen.try_emplace(name, Seen{&value}).first->second;
      values.equal += *values.first == value ? 1 : 0;
    }
  }
  std::map<std::string_view, bool> varying;
  for (const auto& [name, values] : seen) varying.emplace_hint(varying.end(), name, values.equal < described);
  return varying;
}

}  // namespace

bool is_phase_folder(std::string_view name) {
  return name.find_first_not_of("abcdefghijklmnopqrstuvwxyz") == std::string_view::npos &&
         events::names_phase(name);
}

RunTable::RunTable(const RunsByName& runs) {
  const HparamsFinder finder(runs);
  for (const auto& [name, run] : runs) {
    const RunRow& row = rows.emplace_back(RunRow{name, run, &overview_of(*run), &finder.find(name, *run)});
    for (const MetricOverview& metric : row.overview->metrics) tags.insert(metric.tag);
  }
  std::ranges::sort(rows, comes_before, &RunRow::name);
  hparams = find_varying(rows);
  std::multimap<int, std::string_view> ranked;
  std::vector<std::string_view> in_order(tags.begin(), tags.end());
  std::ranges::sort(in_order, comes_before);
  for (const std::string_view tag : in_order) ranked.emplace(events::prominence_of(tag), tag);
  for (const auto& [prominence, tag] : ranked) tags_by_prominence.push_back(tag);
}

}  // namespace tbhub::agent::data
