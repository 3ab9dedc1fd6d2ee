#include "master/experiments/experiment_tables.hpp"

#include <fmt/core.h>
#include <nlohmann/json.hpp>

#include <array>

#include "master/core/database/columns.hpp"
#include "master/core/model/stored_json.hpp"
#include "master/experiments/metric_table.hpp"

namespace tbhub::master {
namespace {

constexpr int kMaxLogLines = 10000;

/// A trial has failed if its script has fallen silent, or if its job was never stored. Only a job's task ID
/// has no dot.
constexpr std::string_view kTrialState = R"(
    CASE WHEN t.state <> 'RUNNING' THEN t.state
         WHEN t.heard_at < now() - interval '5 minutes' THEN 'ERROR'
         WHEN strpos(t.task_id, '.') > 0 OR t.created_at > now() - interval '5 seconds' THEN t.state
         WHEN EXISTS (SELECT FROM tasks WHERE id = t.task_id::uuid) THEN t.state ELSE 'ERROR' END)";

constexpr std::string_view kExperimentFilter = R"(
    (e.workspace_id = ANY ($5) OR (e.workspace_id = 1 AND e.owner_id = $1)) AND ($2::jsonb = '[]' OR $2 ? u.name) AND e.labels @> $3
    AND strpos(lower(e.name), lower($4)) > 0)";

/// An experiment is running while any trial is, and has failed only if none completed.
std::string select_experiments(std::string_view condition) {
  return fmt::format(R"(
      SELECT to_jsonb(e) || (
        SELECT jsonb_build_object(
          'trial_count', count(*), 'progress', coalesce(avg(t.progress), 0),
          'ended_at', max(coalesce(t.ended_at, t.heard_at)),
          'state', coalesce((array_agg({0} ORDER BY array_position('{{RUNNING,COMPLETED,ERROR}}', {0})))[1], 'RUNNING'))
        FROM trials t WHERE t.experiment_id = e.id)
      FROM (SELECT e.*, u.name AS owner_name FROM experiments e JOIN users u ON u.id = e.owner_id WHERE {1}) e
      ORDER BY e.id)",
                     kTrialState, condition);
}

/// The order's key is `$4`, and the prefix of reported metrics is `$5`.
std::string_view sort_key(TrialOrder::By by) {
  constexpr std::array<std::string_view, 6> kKeys{
      "t.id",
      "t.name",
      kTrialState,
      "greatest(t.steps_completed, s.last_step)",
      "nullif(coalesce(t.hparams -> $4::text, t.hparams #> string_to_array($4, '.'), s.hparams -> $4::text), "
      "'null')",
      "nullif(coalesce(t.series -> ($5 || $4::text) ->> 'last_value', s.metrics -> $4::text ->> "
      "'value')::float8, 'NaN')"};
  return kKeys.at(static_cast<std::size_t>(by));
}

Experiment experiment_of(const Json& row) {
  Experiment experiment = row;
  if (experiment.state == TrialState::Running) experiment.ended_at.reset();
  return experiment;
}

Trial trial_of(const Json& row) {
  Trial trial = row;
  trial.hparams = dump_json(row["hparams"]);
  trial.metadata = dump_json(row["metadata"]);
  trial.series = read_series(row["series"]);
  trial.resumes = read_resumes(row["resumes"]);
  if (trial.placed_by == 0) trial.placed_by = trial.ownership.owner_id;
  return trial;
}

/// Returns a statement that inserts the row in `$1`, unless its external ID is taken, and gives the row's ID.
std::string insert_once(std::string_view table, const Strings& columns, std::string_view scope) {
  return fmt::format(R"(
      INSERT INTO {0} ({1}) OVERRIDING SYSTEM VALUE SELECT {1} FROM jsonb_populate_record(NULL::{0}, $1)
      ON CONFLICT ({2}, external_id) DO UPDATE SET external_id = excluded.external_id RETURNING id)",
                     table, join(columns, ", "), scope);
}

template <class Row>
std::optional<Row> first_of(std::vector<Row> rows) {
  if (rows.empty()) return std::nullopt;
  return std::move(rows.front());
}

}  // namespace

int ExperimentTables::next_id(const std::string& sequence, const IsTaken& is_taken) {
  while (true) {
    const int id = pool_.query("SELECT nextval($1)", {sequence}).at(0);
    if (!is_taken || !is_taken(id)) return id;
  }
}

int ExperimentTables::add(const Experiment& experiment, const IsTaken& is_taken) {
  const std::string owner = std::to_string(experiment.owner_id);
  // Looking first keeps a conflict from using up an ID.
  const std::vector<Json> known = pool_.query(
      "SELECT id FROM experiments WHERE owner_id = $1 AND external_id = $2", {owner, experiment.external_id});
  if (!known.empty()) return known.front();
  Json row = experiment;
  row["id"] = next_id("experiments_id_seq", is_taken);
  return pool_.query(insert_once("experiments", columns_of<Experiment>(), "owner_id"), {parameter(row)})
      .at(0);
}

int ExperimentTables::add(const Trial& trial, const IsTaken& is_taken) {
  const std::string experiment = std::to_string(trial.experiment_id);
  const std::vector<Json> known = pool_.query(
      "SELECT id FROM trials WHERE experiment_id = $1 AND external_id = $2", {experiment, trial.external_id});
  if (!known.empty()) return known.front();
  Json row = trial;
  row["id"] = next_id("trials_id_seq", is_taken);
  row["hparams"] = Json::parse(trial.hparams);
  if (trial.state != TrialState::Running) row["ended_at"] = format_time(system_time());
  Strings columns = columns_of<Trial>();
  columns.emplace_back("hparams");
  return pool_.query(insert_once("trials", columns, "experiment_id"), {parameter(row)}).at(0);
}

ExperimentTables::Imported ExperimentTables::import_trials(int experiment_id, int user_id,
                                                           const std::string& source,
                                                           const std::vector<Trial>& found) {
  Json rows = Json::array();
  for (const Trial& trial : found) rows.push_back({{"logs", trial.logs}, {"name", trial.name}});
  const Strings parameters{std::to_string(experiment_id), parameter(std::move(rows))};
  Imported imported;
  // The external ID keeps two imports at the same time from adding a run twice.
  imported.added = pool_
                       .query(R"(
      INSERT INTO trials (experiment_id, external_id, task_id, name, labels, hparams, state, logs, imported_from,
                          placed_by, progress, ended_at)
      SELECT $1, 'import/' || encode(sha256(convert_to(r.logs, 'UTF8')), 'hex'), $1::integer || '.' || gen_random_uuid(),
             r.name, '[]', '{}', 'COMPLETED', r.logs, $3, $4, 1, now()
      FROM jsonb_to_recordset($2) AS r (logs text, name text)
      WHERE NOT EXISTS (SELECT FROM trials WHERE experiment_id = $1 AND logs = r.logs)
      ON CONFLICT DO NOTHING RETURNING id)",
                              {parameters[0], parameters[1], source, std::to_string(user_id)})
                       .size();
  imported.trials = select_trials(
      "e.id = $1 AND t.logs IN (SELECT logs FROM jsonb_to_recordset($2) AS r (logs text))", parameters);
  return imported;
}

std::optional<Experiment> ExperimentTables::experiment(int id) {
  const std::optional<Json> row =
      first_of(pool_.query(select_experiments("e.id = $1"), {std::to_string(id)}));
  return row ? std::optional(experiment_of(*row)) : std::nullopt;
}

std::vector<Experiment> ExperimentTables::named(const std::string& name, int user_id, int workspace_id) {
  std::vector<Experiment> found;
  for (const Json& row :
       pool_.query(select_experiments(
                       "e.name = $1 AND $3::integer IN (0, e.workspace_id) AND ($3 > 1 OR e.owner_id = $2)"),
                   {name, std::to_string(user_id), std::to_string(workspace_id)}))
    found.push_back(experiment_of(row));
  return found;
}

void ExperimentTables::update_experiment(int id, const Json& changes) {
  // The external ID that a first job gives an experiment holds its name, which a later job may now take.
  pool_.query(R"(
      UPDATE experiments e SET name = coalesce(c.name, e.name), description = coalesce(c.description, e.description),
        labels = coalesce(c.labels, e.labels),
        external_id = CASE WHEN c.name <> e.name AND e.external_id LIKE 'jobs/' || e.workspace_id || '/%' THEN NULL
                           ELSE e.external_id END
      FROM jsonb_to_record($2) AS c (name text, description text, labels jsonb) WHERE e.id = $1)",
              {std::to_string(id), parameter(changes)});
}

void ExperimentTables::rename_trial(int id, const std::string& name) {
  pool_.query("UPDATE trials SET name = $2, revision = revision + 1 WHERE id = $1",
              {std::to_string(id), name});
}

void ExperimentTables::remove_experiment(int id) {
  // One statement for a large sweep and all its metrics could outlast the database's timeout.
  for (bool has_more = true; has_more;) {
    has_more = !pool_
                    .query(R"(
        DELETE FROM trials WHERE id IN (SELECT id FROM trials WHERE experiment_id = $1 LIMIT 100) RETURNING id)",
                           {std::to_string(id)})
                    .empty();
  }
  pool_.query("DELETE FROM experiments WHERE id = $1", {std::to_string(id)});
}

void ExperimentTables::remove_trial(int id) {
  pool_.query("DELETE FROM trials WHERE id = $1", {std::to_string(id)});
}

Paged<Experiment> ExperimentTables::experiments(const ExperimentFilter& filter, std::int64_t offset,
                                                std::int64_t limit) {
  Strings parameters{std::to_string(filter.private_to), parameter(filter.owner_names),
                     parameter(filter.labels), printable(filter.name), array_parameter(filter.workspace_ids)};
  Paged<Experiment> page;
  page.total =
      pool_
          .query(fmt::format("SELECT count(*) FROM experiments e JOIN users u ON u.id = e.owner_id WHERE {}",
                             kExperimentFilter),
                 parameters)
          .at(0);
  parameters.insert(parameters.end(), {std::to_string(offset), std::to_string(limit)});
  const std::string condition = fmt::format("{} ORDER BY e.id {} OFFSET $6 LIMIT nullif($7::bigint, 0)",
                                            kExperimentFilter, filter.newest_first ? "DESC" : "");
  for (const Json& row : pool_.query(select_experiments(condition), parameters))
    page.rows.push_back(experiment_of(row));
  if (filter.newest_first) std::ranges::reverse(page.rows);
  return page;
}

Strings ExperimentTables::storage_roots(const Experiment& experiment) {
  Strings roots{experiment.storage.root};
  for (const Json& root :
       pool_.query("SELECT DISTINCT to_jsonb(storage_root) FROM trials WHERE experiment_id = $1",
                   {std::to_string(experiment.id)})) {
    roots.push_back(root);
  }
  std::erase(roots, "");
  return roots;
}

Strings ExperimentTables::named_logs(int experiment_id, int limit) {
  return Json(pool_.query("SELECT DISTINCT to_jsonb(logs) FROM trials WHERE experiment_id = $1 AND logs <> "
                          "'' ORDER BY 1 LIMIT $2",
                          {std::to_string(experiment_id), std::to_string(limit)}))
      .get<Strings>();
}

FolderOwners ExperimentTables::folder_owners(const Strings& ids) {
  FolderOwners owners;
  for (const Json& row :
       pool_.query("SELECT to_jsonb(f) FROM folder_owners f WHERE name = ANY ($1)", {array_parameter(ids)}))
    owners[row["name"].get<std::string>()] = {row["experiment_id"], {row["owner_id"], row["workspace_id"]}};
  return owners;
}

std::vector<Trial> ExperimentTables::select_trials(std::string_view condition, const Strings& parameters) {
  std::vector<Trial> found;
  for (const Json& row : pool_.query(fmt::format(R"(
      SELECT to_jsonb(t) || jsonb_build_object('owner_id', e.owner_id, 'workspace_id', e.workspace_id, 'state', {})
      FROM trials t JOIN experiments e ON e.id = t.experiment_id WHERE {})",
                                                 kTrialState, condition),
                                     parameters)) {
    found.push_back(trial_of(row));
  }
  return found;
}

std::vector<Trial> ExperimentTables::trials(const std::vector<int>& ids) {
  return select_trials("t.id = ANY ($1) ORDER BY t.id", {array_parameter(ids)});
}

std::optional<Trial> ExperimentTables::trial_of_task(const std::string& task_id) {
  return first_of(select_trials("t.task_id = $1", {task_id}));
}

std::optional<Trial> ExperimentTables::trial_with_external_id(int experiment_id,
                                                              const std::string& external_id) {
  return first_of(
      select_trials("e.id = $1 AND t.external_id = $2", {std::to_string(experiment_id), external_id}));
}

Paged<Trial> ExperimentTables::trials_of(int experiment_id, std::int64_t offset, std::int64_t limit,
                                         const TrialOrder& order) {
  const std::string id = std::to_string(experiment_id);
  const std::vector<int> ids =
      Json(pool_.query(
               fmt::format(R"(
      SELECT t.id FROM trials t LEFT JOIN trial_summaries s ON s.trial_id = t.id
      WHERE experiment_id = $1 AND $4::text || $5::text IS NOT NULL
      ORDER BY {} {} NULLS LAST, t.id OFFSET $2 LIMIT nullif($3::bigint, 0))",
                           sort_key(order.by), order.descending ? "DESC" : ""),
               {id, std::to_string(offset), std::to_string(limit), order.key, std::string(kMetricPrefix)}))
          .get<std::vector<int>>();
  // The page is chosen first, so that only its rows are turned into JSON.
  std::vector<Trial> by_id = trials(ids);
  std::map<int, Trial*> found;
  for (Trial& trial : by_id) found[trial.id] = &trial;
  std::vector<Trial> rows;
  for (const int one : ids) {
    if (found.contains(one)) rows.push_back(std::move(*found.at(one)));
  }
  return {std::move(rows), pool_.query("SELECT count(*) FROM trials WHERE experiment_id = $1", {id}).at(0)};
}

std::vector<Trial> ExperimentTables::changed_trials(int experiment_id, const std::vector<int>& only,
                                                    const std::map<int, std::int64_t>& revisions) {
  Json known = Json::object();
  for (const auto& [id, revision] : revisions) known[std::to_string(id)] = revision;
  return select_trials(R"(e.id = $1 AND ($2::integer[] = '{}' OR t.id = ANY ($2))
                          AND t.revision IS DISTINCT FROM ($3::jsonb ->> t.id::text)::bigint ORDER BY t.id)",
                       {std::to_string(experiment_id), array_parameter(only), parameter(known)});
}

std::optional<int> ExperimentTables::trial_with_live_script(int experiment_id, const std::vector<int>& only) {
  const std::optional<Json> id =
      first_of(pool_.query(fmt::format(R"(
      SELECT id FROM trials t WHERE experiment_id = $1 AND (cardinality($2::integer[]) = 0 OR id = ANY ($2))
        AND heard_at IS NOT NULL AND {} = 'RUNNING' LIMIT 1)",
                                       kTrialState),
                           {std::to_string(experiment_id), array_parameter(only)}));
  return id ? std::optional(id->get<int>()) : std::nullopt;
}

std::vector<int> ExperimentTables::missing_trials(int experiment_id, const std::vector<int>& ids) {
  if (ids.empty()) return {};
  return Json(
             pool_.query("SELECT unnest($2::integer[]) EXCEPT SELECT id FROM trials WHERE experiment_id = $1",
                         {std::to_string(experiment_id), array_parameter(ids)}))
      .get<std::vector<int>>();
}

int ExperimentTables::start_trial(int id) {
  return pool_
      .query(R"(
      UPDATE trials SET run_id = run_id + 1, state = 'RUNNING', heard_at = now(), ended_at = NULL
      WHERE id = $1 RETURNING run_id)",
             {std::to_string(id)})
      .at(0);
}

void ExperimentTables::set_state(int id, std::optional<TrialState> state) {
  pool_.query(R"(
      UPDATE trials SET state = coalesce(nullif($2, ''), state),
        heard_at = CASE WHEN heard_at IS NOT NULL OR $2 = '' THEN now() END,
        ended_at = CASE $2 WHEN '' THEN ended_at WHEN 'RUNNING' THEN NULL ELSE now() END,
        progress = CASE $2 WHEN 'COMPLETED' THEN 1 ELSE progress END
      WHERE id = $1)",
              {std::to_string(id), state ? std::string(to_string(*state)) : ""});
}

void ExperimentTables::set_progress(int id, double progress) {
  pool_.query("UPDATE trials SET progress = $2 WHERE id = $1",
              {std::to_string(id), std::to_string(progress)});
}

void ExperimentTables::set_checkpoint(int id, const std::string& uuid, std::int64_t steps) {
  pool_.query("UPDATE trials SET checkpoint = $2, checkpoint_steps = $3 WHERE id = $1",
              {std::to_string(id), uuid, std::to_string(steps)});
}

void ExperimentTables::set_storage_root(int id, const std::string& root, int user_id) {
  pool_.query(R"(
      UPDATE trials SET storage_root = $2, revision = revision + 1,
                        placed_by = CASE WHEN logs <> '' THEN placed_by WHEN $2 <> '' THEN $3::integer END
      WHERE id = $1 AND storage_root <> $2)",
              {std::to_string(id), root, std::to_string(user_id)});
}

void ExperimentTables::set_metadata(int id, const Json& metadata) {
  pool_.query("UPDATE trials SET metadata = $2 WHERE id = $1", {std::to_string(id), parameter(metadata)});
}

void ExperimentTables::add_logs(int id, const std::vector<TrialLogLine>& lines) {
  Json rows = Json::array();
  for (const TrialLogLine& line : lines)
    rows.push_back({{"n", rows.size() + 1}, {"rank", line.rank}, {"text", line.text}});
  pool_.query(R"(
      WITH counted AS (UPDATE trials SET log_count = log_count + $2 WHERE id = $1 RETURNING log_count),
      old AS (DELETE FROM trial_logs WHERE trial_id = $1 AND number <= (SELECT log_count FROM counted) - $4)
      INSERT INTO trial_logs (trial_id, number, rank, text)
      SELECT $1, log_count - $2 + n, rank, text FROM counted, jsonb_to_recordset($3) AS line (n int, rank int, text text)
      WHERE n > $2 - $4)",
              {std::to_string(id), std::to_string(lines.size()), parameter(std::move(rows)),
               std::to_string(kMaxLogLines)});
}

std::vector<TrialLogLine> ExperimentTables::logs(int id) {
  std::vector<TrialLogLine> lines;
  for (const Json& row :
       pool_.query("SELECT to_jsonb(l) FROM trial_logs l WHERE trial_id = $1 ORDER BY number",
                   {std::to_string(id)})) {
    lines.push_back({row["number"], read_time(row["time"]), row["rank"], row["text"]});
  }

  return lines;
}

}  // namespace tbhub::master
