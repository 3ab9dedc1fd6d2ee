#include "master/jobs/lookup.hpp"

namespace tbhub::master {

JobPtr job_for(const Call& call, const std::string& id) {
  JobPtr job = call.directory().job(id);
  if (!job || !is_open_to(call, job->ownership()))
    throw Error(Code::NotFound, "there is no job {}", quote(id));
  return job;
}

const Capture& capture_of(const Job& job, std::string_view id) {
  const std::int64_t number = parse_integer(id).value_or(0);
  if (number < 1 || number > std::ssize(job.captures))
    throw Error(Code::NotFound, "the job {} has no capture {}", quote(job.name), quote(id));
  return job.captures[static_cast<std::size_t>(number - 1)];
}

std::vector<JobPtr> visible_jobs(const Call& call) {
  std::vector<JobPtr> jobs = call.directory().jobs();
  std::erase_if(jobs,
                [&call](const JobPtr& job) { return role_on(call.user(), job->ownership()) == Role::None; });
  std::ranges::sort(jobs, std::greater(),
                    [](const JobPtr& job) { return std::tie(job->created_at, job->id); });
  return jobs;
}

}  // namespace tbhub::master
