#pragma once

#include "master/api/call.hpp"

namespace tbhub::master::api {

// boards.cpp
http::Response launch_board(const Call& call);
http::Response list_boards(const Call& call);
http::Response get_board(const Call& call);
http::Response get_sources(const Call& call);
http::Response kill_board(const Call& call);
http::Response restart_board(const Call& call);
http::Response delete_board(const Call& call);

// tasks.cpp
http::Response list_tasks(const Call& call);
http::Response get_task(const Call& call);

// logs.cpp
http::Response get_task_logs(const Call& call);

// cluster.cpp
http::Response get_health(const Call& call);
http::Response get_readiness(const Call& call);
http::Response get_info(const Call& call);
http::Response get_master(const Call& call);
http::Response list_agents(const Call& call);
http::Response forget_agent(const Call& call);
http::Response list_workspaces(const Call& call);
http::Response get_workspace(const Call& call);

// sessions.cpp
http::Response log_in(const Call& call);
http::Response log_out(const Call& call);
http::Response get_me(const Call& call);
http::Response create_ticket(const Call& call);
http::Response show_login_page(const Call& call);
http::Response submit_login_page(const Call& call);
http::Response submit_logout(const Call& call);

// site.cpp
http::Response show_home_page(const Call& call);
http::Response get_style_sheet(const Call& call);

}  // namespace tbhub::master::api
