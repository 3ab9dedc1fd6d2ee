#pragma once

#include "master/core/scheduler/events.hpp"
#include "master/core/scheduler/step.hpp"

/// One handler for each event. A handler that refuses its event throws an `Error` before it changes anything.
namespace tbhub::master::scheduler {

// board_requests.cpp
void handle(Step& step, event::Launch& launch);
void handle(Step& step, const event::Rename& rename);
void handle(Step& step, const event::Kill& kill);
void handle(Step& step, const event::Restart& restart);
void handle(Step& step, const event::Share& share);
void handle(Step& step, const event::Delete& deletion);
void handle(Step& step, const event::Prune& prune);
void handle(Step& step, const event::SetPriority& change);
void handle(Step& step, event::SetSources& change);
void handle(Step& step, const event::Wake& wake);
void handle(Step& step, const event::Located& located);

// experiment_changes.cpp
void handle(Step& step, const event::RenameExperiment& rename);
void handle(Step& step, const event::DeleteTrials& deletion);

// board_reports.cpp
void handle(Step& step, event::FromAgent<protocol::SourcesReport>& report);

// board_culling.cpp
void handle(Step& step, const event::FromAgent<protocol::Idleness>& idleness);

// job_requests.cpp
void handle(Step& step, event::Submit& submit);
void handle(Step& step, const event::Cancel& cancel);
void handle(Step& step, const event::DeleteJobs& deletion);
void handle(Step& step, const event::FoundNonFinite& found);

// job_captures.cpp
void handle(Step& step, event::StartCapture& start);
void handle(Step& step, const event::CancelCapture& cancel);
void handle(Step& step, const event::SetMonitored& change);
void handle(Step& step, const event::FromAgent<protocol::CaptureReport>& report);

// agents.cpp
void handle(Step& step, event::AgentConnected& connected);
void handle(Step& step, const event::AgentDisconnected& disconnected);
void handle(Step& step, const event::AgentAwaitsUpgrade& dial);
void handle(Step& step, const event::ForgetAgent& forget);
void handle(Step& step, const event::SetAgentEnabled& change);
void handle(Step& step, const event::FromAgent<protocol::Report>& report);

// log_lines.cpp
void handle(Step& step, const event::Logged& logged);

// operator_changes.cpp
void handle(Step& step, const event::OrganisationChanged& change);
void handle(Step& step, const event::PolicyChanged& change);
void handle(Step& step, const event::SleepAll& sleep);

// reminders.cpp
void handle(Step& step, const event::Tick& tick);

}  // namespace tbhub::master::scheduler
