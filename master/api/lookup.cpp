#include "master/api/lookup.hpp"

namespace tbhub::master::api {

int id_from(std::string_view text, std::string_view noun) {
  const std::optional<std::int64_t> id = parse_integer(text);
  if (!id || *id < 0 || *id > std::numeric_limits<int>::max())
    throw Error(Code::NotFound, "there is no {} {}", noun, quote(text));
  return static_cast<int>(*id);
}

Experiment experiment_for(const Call& call, int id) {
  std::optional<Experiment> experiment = ExperimentStore(call.master.database).experiment(id);
  if (!experiment || !may_access(*call.user, *experiment))
    throw Error(Code::NotFound, "there is no experiment {}", id);
  return std::move(*experiment);
}

std::vector<Trial> trials_for(const Call& call, const std::vector<int>& ids) {
  std::vector<Trial> trials = ExperimentStore(call.master.database).trials(ids);
  for (const int id : ids) {
    const auto found = std::ranges::lower_bound(trials, id, {}, &Trial::id);
    if (found == trials.end() || found->id != id || !may_access(*call.user, *found))
      throw Error(Code::NotFound, "there is no trial {}", id);
  }
  return trials;
}

Trial trial_for(const Call& call) { return trials_for(call, {id_from(call.parameter, "trial")}).front(); }

Trial trial_of_task(const Call& call, const std::string& task_id) {
  std::optional<Trial> trial = ExperimentStore(call.master.database).trial_of_task(task_id);
  if (!trial || !may_access(*call.user, *trial))
    throw Error(Code::NotFound, "no trial has the task ID {}", quote(task_id));
  return std::move(*trial);
}

}  // namespace tbhub::master::api
