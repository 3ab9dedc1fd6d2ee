#pragma once

#include "cli/client/client.hpp"

/// `tbhub experiment` and `tbhub trial`.
namespace tbhub::cli {

struct ExperimentOptions {
  std::string name;
  std::string config_file;
  std::string storage;
  std::string workspace;
  std::string description;
  Strings labels;
};

struct TrialOptions {
  std::string name;
  std::string logs;
  std::string state;
  Strings labels;
  Strings hparams;
};

struct ReportOptions {
  std::int64_t step = 0;
  bool validation = false;
  Strings values;
};

void create_experiment(const ClientOptions& options, const ExperimentOptions& experiment);
void list_experiments(const ClientOptions& options, bool everyones);
void show_experiment(const ClientOptions& options, int id);
void delete_event_files(const ClientOptions& options, int id, bool confirmed);

void create_trial(const ClientOptions& options, int experiment_id, const TrialOptions& trial);
void list_trials(const ClientOptions& options, int experiment_id);
void set_trial_state(const ClientOptions& options, int id, const std::string& state);
void report_metrics(const ClientOptions& options, int id, const ReportOptions& report);
void show_trial_logs(const ClientOptions& options, int id);

}  // namespace tbhub::cli
