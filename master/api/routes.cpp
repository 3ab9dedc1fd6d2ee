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
      {"POST", "/api/v1/auth/device", Open, Worker, start_device_login},
      {"POST", "/api/v1/auth/device/token", Open, Worker, collect_device_login},
      {"POST", "/api/v1/tokens", User, Worker, create_token},
      {"GET", "/api/v1/tokens", User, Worker, list_tokens},
      {"PATCH", "/api/v1/tokens/{id}", User, Worker, patch_token},
      {"DELETE", "/api/v1/tokens/{id}", User, Worker, revoke_token},
      {"GET", "/api/v1/me", User, Inline, get_me},
      {"GET", "/api/v1/users", User, Worker, list_users},
      {"POST", "/api/v1/users", Admin, Password, create_user},
      {"GET", "/api/v1/users/{id}", User, Worker, get_user},
      {"PATCH", "/api/v1/users/{id}", User, Password, patch_user},
      {"GET", "/api/v1/users/{id}/by-username", User, Worker, get_user_by_name},

      {"POST", "/api/v1/tensorboards", Editor, Worker, launch_board},
      {"GET", "/api/v1/tensorboards", User, Live, list_boards},
      {"GET", "/api/v1/tensorboards/{id}", Viewer, Live, get_board},
      {"DELETE", "/api/v1/tensorboards/{id}", Editor, Worker, delete_board},
      {"GET", "/api/v1/tensorboards/{id}/sources", Viewer, Inline, get_sources},
      {"POST", "/api/v1/tensorboards/{id}/sources", Editor, Worker, add_board_sources},
      {"DELETE", "/api/v1/tensorboards/{id}/sources", Editor, Worker, remove_board_sources},
      {"POST", "/api/v1/tensorboards/{id}/kill", Editor, Worker, kill_board},
      {"POST", "/api/v1/tensorboards/{id}/restart", Editor, Worker, restart_board},
      {"POST", "/api/v1/tensorboards/{id}/set_priority", Editor, Worker, set_priority},
      {"GET", "/api/v1/tensorboards/{id}/usage", Viewer, Asking, get_usage},
      {"POST", "/api/v1/tensorboards/{id}/shares", Editor, Worker, create_share},
      {"GET", "/api/v1/tensorboards/{id}/shares", Editor, Worker, list_shares},
      {"DELETE", "/api/v1/tensorboards/{id}/shares/{item}", Editor, Worker, revoke_share},
      {"GET", "/api/v1/places", User, Worker, list_places},
      {"GET", "/api/v1/folders", User, Asking, list_folders},

      {"POST", "/api/v1/experiments", Editor, Worker, create_experiment},
      {"PUT", "/api/v1/experiments/by-external-id/{path}", Editor, Worker, put_experiment},
      {"GET", "/api/v1/experiments", User, Worker, list_experiments},
      {"GET", "/api/v1/experiments/{id}", Viewer, Worker, get_experiment},
      {"GET", "/api/v1/experiments/{id}/trials", Viewer, Worker, list_trials},
      {"DELETE", "/api/v1/experiments/{id}/tensorboard-files", Editor, Asking, delete_event_files},

      {"POST", "/api/v1/trials", Editor, Worker, create_trial},
      {"PUT", "/api/v1/trials", Editor, Worker, put_trial},
      {"GET", "/api/v1/trials/{id}", Viewer, Worker, get_trial},
      {"PATCH", "/api/v1/trials/{id}", Editor, Worker, patch_trial},
      {"POST", "/api/v1/trials/{id}/start", Editor, Worker, start_trial},
      {"POST", "/api/v1/trials/{id}/metrics", Editor, Worker, report_metrics, 16 * kMiB},
      {"POST", "/api/v1/trials/{id}/progress", Editor, Worker, report_progress},
      {"POST", "/api/v1/trials/{id}/runner/metadata", Editor, Worker, report_status},
      {"GET", "/api/v1/trials/{id}/logs", Viewer, Worker, get_trial_logs},
      {"POST", "/api/v1/runs/start", Editor, Worker, prepare_run},
      {"GET", "/api/v1/runs/{id}/metadata", Viewer, Worker, get_metadata},
      {"POST", "/api/v1/runs/{id}/metadata", Editor, Worker, set_metadata},
      {"POST", "/api/v1/checkpoints", Editor, Worker, report_checkpoint, 16 * kMiB},
      {"POST", "/task-logs", Editor, Worker, add_trial_logs, 16 * kMiB},
      {"POST", protocol::kFeedPath, Access::Agent, Worker, feed_agent, 16 * kMiB},

      {"GET", "/api/v1/tasks", User, Worker, list_tasks},
      {"GET", "/api/v1/tasks/{id}", Viewer, Worker, get_task},
      {"GET", "/api/v1/tasks/{id}/logs", Viewer, Worker, get_task_logs},

      {"GET", "/api/v1/agents", User, Live, list_agents},
      {"DELETE", "/api/v1/agents/{id}", Admin, Worker, forget_agent},
      {"POST", "/api/v1/agents/{id}/enable", Admin, Worker, enable_agent},
      {"POST", "/api/v1/agents/{id}/disable", Admin, Worker, disable_agent},

      {"POST", "/api/v1/workspaces", Admin, Worker, create_workspace},
      {"GET", "/api/v1/workspaces", User, Worker, list_workspaces},
      {"GET", "/api/v1/workspaces/{id}", Viewer, Worker, get_workspace},
      {"PATCH", "/api/v1/workspaces/{id}", Admin, Worker, patch_workspace},
      {"DELETE", "/api/v1/workspaces/{id}", Admin, Worker, delete_workspace},
      {"GET", "/api/v1/workspaces/{id}/members", Viewer, Worker, list_members},
      {"PUT", "/api/v1/workspaces/{id}/members/{item}", Manager, Worker, put_member},
      {"DELETE", "/api/v1/workspaces/{id}/members/{item}", Manager, Worker, remove_member},
      {"GET", "/api/v1/quotas", User, Worker, list_quotas},
      {"GET", "/api/v1/audit", Admin, Worker, list_audit_entries},

      {"GET", "/", User, Inline, show_application},
      {"GET", "/ui", User, Inline, show_application},
      {"GET", "/ui/{path}", User, Inline, show_application},
      {"GET", "/det/interactive/{path}", Open, Inline, redirect_to_board},
      {"GET", "/login", Open, Worker, show_login_page},
      {"POST", "/login", Open, Password, submit_login_page},
      {"POST", "/logout", User, Worker, submit_logout},
      {"GET", "/oidc/sso", Open, SignOn, start_sign_on},
      {"GET", "/oidc/callback", Open, SignOn, finish_sign_on},
      {"GET", "/device", User, Inline, show_device_page},
      {"POST", "/device", User, Worker, submit_device_page},
      {"GET", "/share", Open, Inline, open_share},
      {"GET", "/static/tensorboard/{path}", Open, Worker, get_shared_asset},
      {"GET", "/static/{path}", Open, Inline, get_static_file},
  };
  return table;
}

}  // namespace tbhub::master::api
