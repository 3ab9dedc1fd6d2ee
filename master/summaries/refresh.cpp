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
      read(ExperimentTables(context_.database).trials({some.begin(), some.end()}));
    }
    return std::move(problems_);
  }

 private:
  void read(const std::vector<Trial>& trials) {
    const LogsViewers viewers{experiment_.owner_id, experiment_.workspace_id != kDefaultWorkspaceId};
    std::map<AgentPtr, std::vector<protocol::TrialUpdate>> by_agent;
    std::map<std::string, const Trial*> by_run;
    bool needs_board = false;
    for (const Trial& trial : trials) {
      const protocol::TrialUpdate logs = describe_logs(
          context_.master, trial, storage_path_of(experiment_, context_.master.cluster_id), viewers);
      if (logs.logs.empty()) continue;
      by_run[logs.run] = &trial;
      const auto [place, is_new] = places_.try_emplace(logs.root);
      if (is_new)
        place->second =
            context_.fetcher.find_agents({0, {logs.root}, logs.allowed_paths, logs.account}, silent_);
      for (const AgentPtr& agent : place->second.agents) by_agent[agent].push_back(logs);
      if (!place->second.agents.empty()) continue;
      needs_board = needs_board || place->second.needs_board;
      if (!place->second.needs_board) note(fmt::format("no connected agent can read {}", quote(logs.root)));
    }
    const auto take = [&](const SummariesHead& head, const std::vector<Json>& lines) {
      store(by_run, head, lines);
    };
    for (auto& [agent, logs] : by_agent)
      attempt([&, &to = *agent, &all = logs] { return ask_agent(to, std::move(all), take); });
    if (needs_board && open_board_) attempt([&] { return ask_board(take); });
    tell_jobs(trials);
  }

  SummariesHead ask_agent(const Agent& agent, std::vector<protocol::TrialUpdate> logs,
                          const SummaryFetcher::Take& take) {
    return context_.fetcher.from_agent(agent,
                                       {.owner_id = experiment_.owner_id,
                                        .source = {.experiment_id = experiment_.id},
                                        .trials = std::move(logs),
                                        .memory_bytes = context_.master.policy->defaults.memory},
                                       "", take);
  }

  SummariesHead ask_board(const SummaryFetcher::Take& take) {
    const std::string id = open_board_();
    const BoardPtr board = context_.master.directory.board(id);
    return context_.fetcher.from_board(
        id, "source=" + http::percent_encode(board ? board->sources.front().name : ""), take);
  }

  void attempt(const std::function<SummariesHead()>& ask) try {
    if (const SummariesHead head = ask(); head.is_stale) note(head.message);
  } catch (const std::exception& error) {
    note(error.what());
  }

  void store(const std::map<std::string, const Trial*>& by_run, const SummariesHead& head,
             const std::vector<Json>& lines) {
    TrialSummaries summaries;
    for (const Json& line : lines) {
      const auto found = by_run.find(std::string(name_of(line.at("folder").get_ref<const std::string&>())));
      if (found == by_run.end()) continue;
      const Trial& trial = *found->second;
      TrialSummary summary = read_summary(line, trial.series);
      summary.is_final = trial.is_final();
      // Agents with disks of their own may each have a folder of that path.
      std::optional<Time>& newest = last_writes_[trial.id];
      if (newest >= summary.last_write) continue;
      newest = summary.last_write;
      summaries[trial.id] = std::move(summary);
    }
    SummaryTable(context_.database).store(summaries, head.is_stale);
  }

  void tell_jobs(const std::vector<Trial>& trials) {
    std::vector<int> ids;
    for (const Trial& trial : trials) {
      if (trial.is_job()) ids.push_back(trial.id);
    }
    if (ids.empty()) return;
    const TrialSummaries summaries = SummaryTable(context_.database).of_trials(ids);
    for (const Trial& trial : trials) {
      const JobPtr job = trial.is_job() ? context_.master.directory.job(trial.task_id) : nullptr;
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
  /// By the folder that holds trials' logs.
  std::map<std::string, SummaryFetcher::Candidates> places_;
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
