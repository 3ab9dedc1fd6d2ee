#include "master/api/routes.hpp"

#include "common/protocol/feed.hpp"
#include "master/api/handlers.hpp"

namespace tbhub::master::api {

const std::vector<Route>& routes() {
  using enum Access;
  using enum Lane;
  static const std::vector<Route> table{
      {"GET", "/healthz", Open, Inline, get_health},
      {"GET", "/readyz", Open, Worker, get_readiness},
      {"GET", "/info", Open, Inline, get_info},
      {"GET", "/api/v1/master", Open, Inline, get_master},
      {"GET", "/api/v1/master/config", Admin, Inline, get_master_config},

      {"POST", "/api/v1/auth/login", Open, Password, log_in},
      {"POST", "/api/v1/auth/logout", User, Worker, log_out},
      {"POST", "/api/v1/auth/tickets", User, Worker, create_ticket},
      {"GET", "/api/v1/me", User, Inline, get_me},
      {"GET", "/api/v1/users", User, Worker, list_users},
      {"POST", "/api/v1/users", Admin, Password, create_user},
      {"GET", "/api/v1/users/{id}", User, Worker, get_user},
      {"PATCH", "/api/v1/users/{id}", User, Password, patch_user},
      {"GET", "/api/v1/users/{id}/by-username", User, Worker, get_user_by_name},

      {"POST", "/api/v1/tensorboards", User, Worker, launch_board},
      {"GET", "/api/v1/tensorboards", User, Worker, list_boards},
      {"GET", "/api/v1/tensorboards/{id}", User, Inline, get_board},
      {"DELETE", "/api/v1/tensorboards/{id}", User, Worker, delete_board},
      {"GET", "/api/v1/tensorboards/{id}/sources", User, Inline, get_sources},
      {"POST", "/api/v1/tensorboards/{id}/sources", User, Worker, add_board_sources},
      {"DELETE", "/api/v1/tensorboards/{id}/sources", User, Worker, remove_board_sources},
      {"POST", "/api/v1/tensorboards/{id}/kill", User, Worker, kill_board},
      {"POST", "/api/v1/tensorboards/{id}/restart", User, Worker, restart_board},
      {"POST", "/api/v1/tensorboards/{id}/set_priority", User, Worker, set_priority},

      {"POST", "/api/v1/experiments", User, Worker, create_experiment},
      {"PUT", "/api/v1/experiments/by-external-id/{path}", User, Worker, put_experiment},
      {"GET", "/api/v1/experiments", User, Worker, list_experiments},
      {"GET", "/api/v1/experiments/{id}", User, Worker, get_experiment},
      {"GET", "/api/v1/experiments/{id}/trials", User, Worker, list_trials},
      {"DELETE", "/api/v1/experiments/{id}/tensorboard-files", User, Worker, delete_event_files},

      {"POST", "/api/v1/trials", User, Worker, create_trial},
      {"PUT", "/api/v1/trials", User, Worker, put_trial},
      {"GET", "/api/v1/trials/{id}", User, Worker, get_trial},
      {"PATCH", "/api/v1/trials/{id}", User, Worker, patch_trial},
      {"POST", "/api/v1/trials/{id}/start", User, Worker, start_trial},
      {"POST", "/api/v1/trials/{id}/metrics", User, Worker, report_metrics, 16 * kMiB},
      {"POST", "/api/v1/trials/{id}/progress", User, Worker, report_progress},
      {"POST", "/api/v1/trials/{id}/runner/metadata", User, Worker, report_status},
      {"GET", "/api/v1/trials/{id}/logs", User, Worker, get_trial_logs},
      {"POST", "/api/v1/runs/start", User, Worker, prepare_run},
      {"GET", "/api/v1/runs/{id}/metadata", User, Worker, get_metadata},
      {"POST", "/api/v1/runs/{id}/metadata", User, Worker, set_metadata},
      {"POST", "/api/v1/checkpoints", User, Worker, report_checkpoint, 16 * kMiB},
      {"POST", "/task-logs", User, Worker, add_trial_logs, 16 * kMiB},
      {"POST", protocol::kFeedPath, Access::Agent, Worker, feed_agent, 16 * kMiB},

      {"GET", "/api/v1/tasks", User, Worker, list_tasks},
      {"GET", "/api/v1/tasks/{id}", User, Worker, get_task},
      {"GET", "/api/v1/tasks/{id}/logs", User, Worker, get_task_logs},

      {"GET", "/api/v1/agents", User, Worker, list_agents},
      {"DELETE", "/api/v1/agents/{id}", Admin, Worker, forget_agent},
      {"POST", "/api/v1/agents/{id}/enable", Admin, Worker, enable_agent},
      {"POST", "/api/v1/agents/{id}/disable", Admin, Worker, disable_agent},
      {"GET", "/api/v1/workspaces", User, Inline, list_workspaces},
      {"GET", "/api/v1/workspaces/{id}", User, Inline, get_workspace},

      {"GET", "/", User, Worker, show_home_page},
      {"GET", "/det/interactive/{path}", Open, Inline, redirect_to_board},
      {"GET", "/login", Open, Worker, show_login_page},
      {"POST", "/login", Open, Password, submit_login_page},
      {"POST", "/logout", User, Worker, submit_logout},
      {"GET", "/static/{id}", Open, Inline, get_static_file},
      {"GET", "/static/tensorboard/{path}", Open, Worker, get_shared_asset},
  };
  return table;
}

}  // namespace tbhub::master::api
