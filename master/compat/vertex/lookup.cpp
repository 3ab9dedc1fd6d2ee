#include "master/compat/vertex/lookup.hpp"

#include "master/experiments/experiment_tables.hpp"

namespace tbhub::master::vertex {

Experiment tensorboard_for(ConnectionPool& database, const Call& call, const std::string& id,
                           std::optional<Role> needed) {
  std::optional<Experiment> experiment = ExperimentTables(database).experiment(id_from(id, "tensorboard"));
  if (!experiment || !is_open_to(call, experiment->ownership(), needed))
    throw Error(Code::NotFound, "there is no tensorboard {}", quote(id));
  return std::move(*experiment);
}

}  // namespace tbhub::master::vertex
