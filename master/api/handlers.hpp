#pragma once

#include "master/api/call.hpp"

namespace tbhub::master::api {

// boards.cpp
http::Response launch_board(const Call& call);
http::Response get_board(const Call& call);
http::Response kill_board(const Call& call);
http::Response restart_board(const Call& call);
http::Response set_priority(const Call& call);
http::Response delete_board(const Call& call);
http::Response open_experiment_board(const Call& call);
http::Response visit_experiment_board(const Call& call);

// jobs.cpp
http::Response submit_job(const Call& call);
http::Response list_jobs(const Call& call);
http::Response get_job(const Call& call);
http::Response cancel_job(const Call& call);
http::Response delete_job(const Call& call);

// captures.cpp
http::Response start_capture(const Call& call);
http::Response list_captures(const Call& call);
http::Response get_capture(const Call& call);
http::Response cancel_capture(const Call& call);
http::Response get_monitor(const Call& call);
http::Response set_monitor(const Call& call);

// traces.cpp
http::Response download_trace(const Call& call);

// vertex_jobs.cpp
http::Response create_vertex_job(const Call& call);
http::Response list_vertex_jobs(const Call& call);
http::Response get_vertex_job(const Call& call);
http::Response cancel_vertex_job(const Call& call);
http::Response delete_vertex_job(const Call& call);

// vertex_tensorboards.cpp
http::Response create_vertex_tensorboard(const Call& call);
http::Response list_vertex_tensorboards(const Call& call);
http::Response get_vertex_tensorboard(const Call& call);
http::Response delete_vertex_tensorboard(const Call& call);
http::Response get_vertex_creation(const Call& call);
http::Response get_vertex_deletion(const Call& call);
http::Response create_vertex_experiment(const Call& call);
http::Response list_vertex_experiments(const Call& call);
http::Response get_vertex_experiment(const Call& call);
http::Response delete_vertex_experiment(const Call& call);
http::Response list_vertex_runs(const Call& call);

// board_list.cpp
http::Response list_boards(const Call& call);

// places.cpp
http::Response list_places(const Call& call);
http::Response list_folders(const Call& call);

// sources.cpp
http::Response get_sources(const Call& call);
http::Response add_board_sources(const Call& call);
http::Response remove_board_sources(const Call& call);

// experiments.cpp
http::Response create_experiment(const Call& call);
http::Response put_experiment(const Call& call);
http::Response list_experiments(const Call& call);
http::Response get_experiment(const Call& call);
http::Response list_trials(const Call& call);
http::Response delete_event_files(const Call& call);

// trials.cpp
http::Response create_trial(const Call& call);
http::Response put_trial(const Call& call);
http::Response get_trial(const Call& call);
http::Response patch_trial(const Call& call);
http::Response start_trial(const Call& call);
http::Response prepare_run(const Call& call);
http::Response report_metrics(const Call& call);
http::Response report_progress(const Call& call);
http::Response report_checkpoint(const Call& call);
http::Response report_status(const Call& call);
http::Response get_metadata(const Call& call);
http::Response set_metadata(const Call& call);
http::Response add_trial_logs(const Call& call);
http::Response get_trial_logs(const Call& call);

// feed.cpp
http::Response feed_agent(const Call& call);

// visibility.cpp
http::Response answer_visibility(const Call& call);

// users.cpp
http::Response list_users(const Call& call);
http::Response get_user(const Call& call);
http::Response get_user_by_name(const Call& call);
http::Response create_user(const Call& call);
http::Response patch_user(const Call& call);

// tasks.cpp
http::Response list_tasks(const Call& call);
http::Response get_task(const Call& call);
http::Response get_usage(const Call& call);

// logs.cpp
http::Response get_task_logs(const Call& call);

// cluster.cpp
http::Response get_health(const Call& call);
http::Response get_readiness(const Call& call);
http::Response get_info(const Call& call);
http::Response get_master(const Call& call);
http::Response get_master_config(const Call& call);
http::Response list_agents(const Call& call);
http::Response enable_agent(const Call& call);
http::Response disable_agent(const Call& call);
http::Response forget_agent(const Call& call);

// sessions.cpp
http::Response log_in(const Call& call);
http::Response log_out(const Call& call);
http::Response get_me(const Call& call);
http::Response create_ticket(const Call& call);
http::Response show_login_page(const Call& call);
http::Response submit_login_page(const Call& call);
http::Response submit_logout(const Call& call);

// sign_on.cpp
http::Response start_sign_on(const Call& call);
http::Response finish_sign_on(const Call& call);

// device_logins.cpp
http::Response start_device_login(const Call& call);
http::Response collect_device_login(const Call& call);
http::Response show_device_page(const Call& call);
http::Response submit_device_page(const Call& call);

// tokens.cpp
http::Response create_token(const Call& call);
http::Response list_tokens(const Call& call);
http::Response patch_token(const Call& call);
http::Response revoke_token(const Call& call);

// shares.cpp
http::Response create_share(const Call& call);
http::Response list_shares(const Call& call);
http::Response revoke_share(const Call& call);
http::Response open_share(const Call& call);

// workspaces.cpp
http::Response create_workspace(const Call& call);
http::Response list_workspaces(const Call& call);
http::Response get_workspace(const Call& call);
http::Response patch_workspace(const Call& call);
http::Response delete_workspace(const Call& call);
http::Response list_members(const Call& call);
http::Response put_member(const Call& call);
http::Response remove_member(const Call& call);

// quotas.cpp
http::Response list_quotas(const Call& call);

// audit.cpp
http::Response list_audit_entries(const Call& call);

// site.cpp
http::Response show_application(const Call& call);
http::Response redirect_to_board(const Call& call);
http::Response get_authority(const Call& call);
http::Response get_static_file(const Call& call);
http::Response get_shared_asset(const Call& call);

// monitoring.cpp
http::Response get_metrics(const Call& call);

}  // namespace tbhub::master::api
