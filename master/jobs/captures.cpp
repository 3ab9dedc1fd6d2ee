// Tracing and monitoring a running job.

#include <nlohmann/json.hpp>

#include "master/http/replies.hpp"
#include "master/jobs/lookup.hpp"
#include "master/jobs/profiling.hpp"
#include "master/jobs/routes.hpp"

namespace tbhub::master {
namespace {

using protocol::RankSample;

constexpr Duration kSampleTimeout = 2s;

Json capture_object(const Job& job, const Capture& capture) {
  constexpr std::array<std::string_view, 4> kStates{"STATE_WAITING", "STATE_TRACING", "STATE_SUCCEEDED",
                                                    "STATE_FAILED"};
  const protocol::CaptureOrder& order = capture.order;
  Json ranks = Json::array();
  for (const protocol::RankCapture& part : capture.ranks) {
    Json traces = Json::array();
    for (const protocol::TraceFile& trace : part.traces) {
      traces.push_back({{"name", trace.name},
                        {"bytes", trace.bytes},
                        {"path", fmt::format("/jobs/{}/traces/{}/{}", job.id, order.id, trace.name)}});
    }
    ranks.push_back({{"rank", part.rank},
                     {"state", kStates.at(static_cast<std::size_t>(part.state))},
                     {"message", part.message},
                     {"traces", traces}});
  }
  return {{"id", order.id},
          {"jobId", job.id},
          {"state", fmt::format("STATE_{}", capture.state())},
          {"username", capture.by},
          {"steps", order.steps == 0 ? Json() : Json(order.steps)},
          {"duration", order.steps == 0 ? Json(static_cast<double>(order.duration_us) / 1e6) : Json()},
          {"startStep", order.start_step == 0 || order.is_start_loose ? Json() : Json(order.start_step)},
          {"shapes", order.shapes},
          {"stacks", order.stacks},
          {"folder", join_path(job.spec->logs.uri(), protocol::capture_folder(order.id))},
          {"startTime", format_time(capture.created_at)},
          {"deadline", format_time(capture.created_at + Duration(order.timeout_us))},
          {"endTime", time_or_null(capture.ended_at)},
          {"ranks", ranks}};
}

http::Response described(const Call& call, std::string_view id) {
  const JobPtr job = job_for(call, call.parameter);
  return reply({{"capture", capture_object(*job, capture_of(*job, id))}});
}

/// Returns the samples of the running ranks whose agents answer, in order of rank.
std::vector<RankSample> samples_of(const JobServices& services, const Job& job) {
  std::map<std::string, protocol::MasterMessage> questions;
  for (const Allocation& rank : job.allocations) {
    if (rank.state == AllocationState::Running)
      questions[rank.agent_id] = protocol::SampleJob{.job_id = job.id};
  }
  std::vector<RankSample> samples;
  for (const auto& [agent, answer] : services.links.ask(std::move(questions), kSampleTimeout))
    samples.insert(samples.end(), answer.samples.begin(), answer.samples.end());
  std::ranges::sort(samples, {}, &RankSample::rank);
  return samples;
}

http::Response monitor_reply(bool is_on, std::vector<RankSample> samples) {
  std::erase_if(samples, [](const RankSample& sample) { return !sample.is_measured; });
  Json ranks = Json::array();
  for (const RankSample& sample : samples) {
    ranks.push_back({{"rank", sample.rank},
                     {"step", sample.step < 0 ? Json() : Json(sample.step)},
                     {"stepSeconds", sample.step_seconds > 0 ? Json(sample.step_seconds) : Json()},
                     {"cpus", sample.cpus},
                     {"memory", sample.memory_bytes},
                     {"readRate", sample.read_rate},
                     {"writeRate", sample.write_rate},
                     {"receiveRate", sample.receive_rate},
                     {"sendRate", sample.send_rate}});
  }
  const std::optional<Straggler> slowest = slowest_of(std::move(samples));
  return reply({{"enabled", is_on},
                {"ranks", ranks},
                {"slowest", slowest ? Json{{"rank", slowest->rank}, {"ratio", slowest->ratio}} : Json()}});
}

http::Response start_capture(const JobServices& services, const Call& call) {
  const JobPtr job = job_for(call, call.parameter);
  Capture capture = read_capture_request(call.body(), static_cast<int>(job->allocations.size()));
  capture.by = call.user().name;
  if (capture.order.steps > 0 && capture.order.start_step == 0 && job->allocations.size() > 1) {
    std::vector<RankSample> samples = samples_of(services, *job);
    std::erase_if(samples, [&capture](const RankSample& sample) {
      return !capture.ranks.empty() && capture.open_part(sample.rank) == nullptr;
    });
    capture.order.start_step = common_start(samples);
    capture.order.is_start_loose = true;
  }
  const int id = services.control.call(event::StartCapture{job->id, std::move(capture)}).capture_id;
  call.audit("job.capture", label_of(*job), fmt::format("capture {}", id));
  return described(call, std::to_string(id));
}

http::Response list_captures(const Call& call) {
  const JobPtr job = job_for(call, call.parameter);
  Json list = Json::array();
  for (const Capture& capture : job->captures) list.push_back(capture_object(*job, capture));
  return reply({{"captures", std::move(list)}});
}

http::Response get_capture(const Call& call) { return described(call, call.item); }

http::Response cancel_capture(const JobServices& services, const Call& call) {
  const JobPtr job = job_for(call, call.parameter);
  services.control.call(
      event::CancelCapture{job->id, capture_of(*job, call.item).order.id, call.user().name});
  return described(call, call.item);
}

http::Response get_monitor(const JobServices& services, const Call& call) {
  const JobPtr job = job_for(call, call.parameter);
  return monitor_reply(job->is_monitored,
                       job->is_monitored ? samples_of(services, *job) : std::vector<RankSample>());
}

http::Response set_monitor(const JobServices& services, const Call& call) {
  const JobPtr job = job_for(call, call.parameter);
  const Setting body = call.body();
  body.allow_keys({"enabled"});
  if (!body["enabled"].present()) body["enabled"].fail("give true or false");
  const bool is_on = body["enabled"].boolean(false);
  services.control.call(event::SetMonitored{job->id, is_on});
  call.audit("job.monitor", label_of(*job), is_on ? "on" : "off");
  return monitor_reply(is_on, {});
}

}  // namespace

RouteTable<JobServices> capture_routes() {
  using enum Access;
  using enum Lane;
  using enum Failover;
  return {
      {{"POST", "/api/v1/jobs/{id}/captures", Editor, AskAgent, Fail}, start_capture},
      {{"GET", "/api/v1/jobs/{id}/captures", Viewer, Live, Retry}, list_captures},
      {{"GET", "/api/v1/jobs/{id}/captures/{capture}", Viewer, Live, Retry}, get_capture},
      {{"POST", "/api/v1/jobs/{id}/captures/{capture}/cancel", Editor, Worker, Retry}, cancel_capture},
      {{"GET", "/api/v1/jobs/{id}/monitor", Viewer, AskAgent, Retry}, get_monitor},
      {{"PUT", "/api/v1/jobs/{id}/monitor", Editor, Worker, Retry}, set_monitor},
  };
}

}  // namespace tbhub::master
