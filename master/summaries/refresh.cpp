#include "master/summaries/refresh.hpp"

#include "master/experiments/experiment_tables.hpp"
#include "master/experiments/summary_table.hpp"
#include "master/experiments/trial_logs.hpp"

namespace tbhub::master {
namespace {

/// An order for this many is far below the limit of a message to an agent.
constexpr std::size_t kTrialsPerReader = 1000;
constexpr std::size_t kMaxRefreshProblems = 3;

class ExperimentRefresh {
 public:
  ExperimentRefresh(const SummaryContext& context, Experiment experiment, OpenBoard open_board)
      : context_(context), experiment_(std::move(experiment)), open_board_(std::move(open_board)) {}

  Strings run(const std::vector<int>& ids) {
    for (std::size_t first = 0; first < ids.size(); first += kTrialsPerReader) {
      const auto some = std::span(ids).subspan(first, std::min(kTrialsPerReader, ids.size() - first));
      read_through_agents(ExperimentTables(context_.database).trials({some.begin(), some.end()}));
    }
    if (!for_board_.empty() && open_board_) attempt([this] { return ask_board(); });
    tell_jobs();
    for (const std::string& id : silent_) note(fmt::format("agent {} does not answer", id));
    return std::move(problems_);
  }

 private:
  struct WantedTrial {
    int id = 0;
    AllSeries reported;
    /// The trial's files had stopped changing before they were read.
    bool is_final = false;
  };
  /// By the name of the trial's run.
  using WantedTrials = std::map<std::string, WantedTrial>;

  void read_through_agents(const std::vector<Trial>& trials) {
    const LogsViewers viewers{experiment_.owner_id, experiment_.workspace_id != kDefaultWorkspaceId};
    std::map<AgentPtr, std::vector<protocol::TrialUpdate>> by_agent;
    WantedTrials wanted;
    for (const Trial& trial : trials) {
      const JobPtr job = trial.is_job() ? context_.master.directory.job(trial.task_id) : nullptr;
      if (job) job_trials_.push_back(trial);
      const protocol::TrialUpdate logs = describe_logs(
          context_.master, trial, storage_path_of(experiment_, context_.master.cluster_id), viewers);
      if (logs.logs.empty()) continue;
      const SummaryFetcher::Candidates& found = candidates_for(trial, logs);
      for (const AgentPtr& agent : found.agents) by_agent[agent].push_back(logs);
      if (found.agents.empty() && !found.needs_board)
        note(fmt::format("no connected agent can read {}", quote(logs.root)));
      // A board answers from its last poll, which may have been before the job's end.
      if (found.agents.empty() && found.needs_board) for_board_[logs.run] = {trial.id, trial.series};
      // A script can mark its own trial as ended, and go on writing.
      const bool has_ended = job ? is_within_reach(*job, logs.logs) && job->ended_at : trial.is_final();
      wanted[logs.run] = {trial.id, trial.series, has_ended};
    }
    for (auto& [agent, logs] : by_agent)
      attempt([&, &to = *agent, &all = logs] { return ask_agent(to, std::move(all), wanted); });
  }

  const SummaryFetcher::Candidates& candidates_for(const Trial& trial, const protocol::TrialUpdate& logs) {
    const auto [place, is_new] = places_.try_emplace({logs.root, trial.placed_by});
    if (!is_new) return place->second;
    const Permissions permissions(*context_.master.policy, context_.master.access.organisation(),
                                  {trial.placed_by, experiment_.workspace_id});
    return place->second = context_.fetcher.find_agents({0, {logs.root}, logs.allowed_paths, logs.account},
                                                        permissions.pools(), silent_);
  }

  /// Returns false, and notes why, if the job wrote to the disk of an agent that is away.
  bool is_within_reach(const Job& job, const std::string& logs) {
    const AgentPtr agent = context_.master.directory.agent(job.allocations.front().agent_id);
    if (!agent || agent->connected || !logs.starts_with('/') || agent->shares(logs)) return true;
    note(fmt::format("agent {}, which has the files of the job {}, is not connected", agent->id,
                     quote(job.name)));
    return false;
  }

  SummariesHead ask_agent(const Agent& agent, std::vector<protocol::TrialUpdate> logs,
                          const WantedTrials& wanted) {
    return context_.fetcher.from_agent(agent,
                                       {.owner_id = experiment_.owner_id,
                                        .source = {.experiment_id = experiment_.id},
                                        .trials = std::move(logs),
                                        .memory_bytes = context_.master.policy->defaults.memory},
                                       "",
                                       std::bind_front(&ExperimentRefresh::store, this, std::cref(wanted)));
  }

  SummariesHead ask_board() {
    const std::string id = open_board_();
    const BoardPtr board = context_.master.directory.board(id);
    return context_.fetcher.from_board(
        id, "source=" + http::percent_encode(board ? board->sources.front().name : ""),
        std::bind_front(&ExperimentRefresh::store, this, std::cref(for_board_)));
  }

  void attempt(const std::function<SummariesHead()>& ask) try {
    if (const SummariesHead head = ask(); head.is_stale) note(head.message);
  } catch (const std::exception& error) {
    note(error.what());
  }

  void store(const WantedTrials& wanted, const SummariesHead& head, const std::vector<Json>& lines) {
    TrialSummaries summaries;
    for (const Json& line : lines) {
      const auto found = wanted.find(std::string(name_of(line.at("folder").get_ref<const std::string&>())));
      if (found == wanted.end()) continue;
      const WantedTrial& trial = found->second;
      TrialSummary summary = read_summary(line, trial.reported);
      summary.is_final = trial.is_final;
      // Agents with disks of their own may each have a folder of that path.
      std::optional<Time>& newest = last_writes_[trial.id];
      if (newest >= summary.last_write) continue;
      newest = summary.last_write;
      summaries[trial.id] = std::move(summary);
    }
    SummaryTable(context_.database).store(summaries, head.is_stale);
  }

  void tell_jobs() {
    if (job_trials_.empty()) return;
    std::vector<int> ids;
    ids.reserve(job_trials_.size());
    for (const Trial& trial : job_trials_) ids.push_back(trial.id);
    const TrialSummaries summaries = SummaryTable(context_.database).of_trials(ids);
    for (const Trial& trial : job_trials_) {
      const JobPtr job = context_.master.directory.job(trial.task_id);
      const std::optional<NonFinite> point =
          job ? non_finite_of(trial, summaries.at(trial.id)) : std::nullopt;
      if (point && (!job->non_finite || job->non_finite->metric != point->metric))
        context_.control.post(event::FoundNonFinite{job->id, *point});
    }
  }

  void note(const std::string& problem) {
    if (problems_.size() < kMaxRefreshProblems && !contains(problems_, problem)) problems_.push_back(problem);
  }

  const SummaryContext& context_;
  Experiment experiment_;
  OpenBoard open_board_;
  /// By the folder that holds trials' logs, and the user with whose rights it is read.
  std::map<std::pair<std::string, int>, SummaryFetcher::Candidates> places_;
  WantedTrials for_board_;
  std::vector<Trial> job_trials_;
  std::set<std::string> silent_;
  std::map<int, std::optional<Time>> last_writes_;
  Strings problems_;
};

}  // namespace

Strings refresh_summaries(const SummaryContext& context, int experiment_id, const std::set<int>& only,
                          const OpenBoard& open_board) {
  std::optional<Experiment> experiment = ExperimentTables(context.database).experiment(experiment_id);
  if (!experiment) return {};
  std::vector<int> ids = SummaryTable(context.database).unfinished(experiment_id);
  if (!only.empty()) std::erase_if(ids, [&only](int id) { return !only.contains(id); });
  return ExperimentRefresh(context, std::move(*experiment), open_board).run(ids);
}

}  // namespace tbhub::master
