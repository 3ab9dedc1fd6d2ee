#include "master/api/routes.hpp"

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

      {"POST", "/api/v1/auth/login", Open, Password, log_in},
      {"POST", "/api/v1/auth/logout", User, Worker, log_out},
      {"POST", "/api/v1/auth/tickets", User, Worker, create_ticket},
      {"GET", "/api/v1/me", User, Inline, get_me},

      {"POST", "/api/v1/tensorboards", User, Worker, launch_board},
      {"GET", "/api/v1/tensorboards", User, Worker, list_boards},
      {"GET", "/api/v1/tensorboards/{id}", User, Inline, get_board},
      {"DELETE", "/api/v1/tensorboards/{id}", User, Worker, delete_board},
      {"GET", "/api/v1/tensorboards/{id}/sources", User, Inline, get_sources},
      {"POST", "/api/v1/tensorboards/{id}/kill", User, Worker, kill_board},
      {"POST", "/api/v1/tensorboards/{id}/restart", User, Worker, restart_board},

      {"GET", "/api/v1/tasks", User, Worker, list_tasks},
      {"GET", "/api/v1/tasks/{id}", User, Worker, get_task},
      {"GET", "/api/v1/tasks/{id}/logs", User, Worker, get_task_logs},

      {"GET", "/api/v1/agents", User, Worker, list_agents},
      {"DELETE", "/api/v1/agents/{id}", Admin, Worker, forget_agent},
      {"GET", "/api/v1/workspaces", User, Inline, list_workspaces},
      {"GET", "/api/v1/workspaces/{id}", User, Inline, get_workspace},

      {"GET", "/", User, Worker, show_home_page},
      {"GET", "/login", Open, Worker, show_login_page},
      {"POST", "/login", Open, Password, submit_login_page},
      {"POST", "/logout", User, Worker, submit_logout},
      {"GET", "/static/style.css", Open, Inline, get_style_sheet},
  };
  return table;
}

}  // namespace tbhub::master::api
