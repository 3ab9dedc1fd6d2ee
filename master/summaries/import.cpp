#include "master/summaries/import.hpp"

#include "master/config/values.hpp"
#include "master/experiments/experiment_tables.hpp"
#include "master/experiments/numbering.hpp"
#include "master/experiments/summary_table.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxImportedRuns = 20000;

/// A name that is too long keeps its end, which is what tells runs apart.
std::string trial_name_for(const std::string& folder, const std::string& source) {
  std::string_view name = folder.empty() ? name_of(source) : folder;
  while (name.size() > kMaxNameBytes || !is_utf8(name)) name.remove_prefix(1);
  return std::string(name);
}

class Import {
 public:
  Import(const SummaryContext& context, const Call& call, const ImportRequest& request)
      : context_(context),
        call_(call),
        request_(request),
        permissions_(call.permissions({call.user().id, request.experiment.workspace_id})),
        result_{request.experiment.id} {}

  ImportResult run() {
    const Source& source = request_.source;
    const protocol::OpenReader order = reader_order();
    std::set<std::string> silent;
    const SummaryFetcher::Candidates found = context_.fetcher.find_agents(
        {0, {source.uri}, order.allowed_paths, order.account}, permissions_.pools(), silent);
    if (found.agents.empty() && !found.needs_board)
      throw Error(Code::FailedPrecondition, "no connected agent can read {}", quote(source.uri));
    const auto take = [this](const SummariesHead& head, const std::vector<Json>& lines) { add(head, lines); };
    SummariesHead head;
    for (const AgentPtr& agent : found.agents)
      note(head = context_.fetcher.from_agent(*agent, order, "import=true", take));
    if (found.agents.empty()) {
      const std::string id = request_.open_board();
      try {
        note(head = context_.fetcher.from_board(id, "import=true", take));
      } catch (const std::exception&) {
        request_.close_board(id);
        throw;
      }
      request_.close_board(id);
    }
    if (seen_.empty()) {
      throw Error(Code::FailedPrecondition, "there is no run to import: {}",
                  head.message.empty() ? "the event files hold no events yet" : head.message);
    }
    result_.known = seen_.size() - result_.added;
    for (const std::string& id : silent)
      result_.warnings.push_back(fmt::format("agent {} does not answer", id));
    context_.refresher.experiment_changed(result_.experiment_id);
    call_.audit("experiment.import", fmt::format("{} ({})", request_.experiment.name, result_.experiment_id),
                fmt::format("{}, with {} new trials", source.full_uri(), result_.added));
    return std::move(result_);
  }

 private:
  [[nodiscard]] protocol::OpenReader reader_order() const {
    const Experiment& experiment = request_.experiment;
    const Source& source = request_.source;
    // These are the rights with which the trials will be read later.
    const bool is_confined =
        experiment.workspace_id != kDefaultWorkspaceId || experiment.owner_id != call_.user().id;
    return {.owner_id = call_.user().id,
            .source = {.uri = source.uri,
                       .glob = source.glob,
                       .include = source.include,
                       .exclude = source.exclude,
                       .store = permissions_.store_for(source.uri),
                       .privacy = {{{call_.user().id}}, personal_folders(call_.policy()), is_confined}},
            .allowed_paths = permissions_.reach({source}, {}),
            .account = permissions_.account(),
            .memory_bytes = call_.policy().defaults.memory};
  }

  void note(const SummariesHead& head) {
    if (!head.message.empty()) result_.warnings.push_back(head.message);
    if (head.skips_top) {
      result_.warnings.push_back(
          fmt::format("the event files in {} itself are left out, because a trial of that folder would hold "
                      "all the others",
                      quote(request_.source.uri)));
    }
  }

  void add(const SummariesHead& head, const std::vector<Json>& lines) {
    const std::string& source = request_.source.uri;
    if (std::max(head.trials, seen_.size()) > kMaxImportedRuns) {
      throw Error(Code::InvalidArgument,
                  "{} holds {} runs, and an import takes up to {}; name a folder in it, or a glob",
                  quote(source), head.trials, kMaxImportedRuns);
    }
    std::vector<Trial> found;
    std::map<std::string, const Json*> by_logs;
    for (const Json& line : lines) {
      const std::string folder = line.at("folder");
      if (!folder.empty() && normal_path(folder) != "/" + folder)
        throw Error(Code::Internal, "an agent named the folder {} outside the source", quote(folder));
      found.push_back({.name = trial_name_for(folder, source), .logs = join_path(source, folder)});
      by_logs[found.back().logs] = &line;
      seen_.insert(folder);
    }
    if (result_.experiment_id == 0)
      result_.experiment_id =
          insert_experiment(context_.database, context_.links, call_, request_.experiment);
    const ExperimentTables::Imported imported =
        ExperimentTables(context_.database)
            .import_trials(result_.experiment_id, call_.user().id, source, found);
    result_.added += imported.added;
    TrialSummaries summaries;
    for (const Trial& trial : imported.trials)
      summaries[trial.id] = read_summary(*by_logs.at(trial.logs), trial.series);
    SummaryTable(context_.database).store(summaries, head.is_stale);
  }

  const SummaryContext& context_;
  const Call& call_;
  const ImportRequest& request_;
  Permissions permissions_;
  ImportResult result_;
  /// The folders of the runs.
  std::set<std::string> seen_;
};

}  // namespace

ImportResult import_runs(const SummaryContext& context, const Call& call, const ImportRequest& request) {
  return Import(context, call, request).run();
}

}  // namespace tbhub::master
