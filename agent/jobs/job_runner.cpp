#include "agent/jobs/job_runner.hpp"

#include "common/base/error.hpp"
#include "common/base/log.hpp"

namespace tbhub::agent {

JobRunner::JobRunner(JobHost host) : host_(std::move(host)) {
  make_private_directory(host_.ranks());
  for (const auto& entry : std::filesystem::directory_iterator(host_.ranks())) {
    const std::string id = entry.path().filename();
    if (id.starts_with('.')) {  // it was still being made
      std::filesystem::remove_all(entry.path());
      continue;
    }
    // Of one whose record is lost, nothing but that it may have run can be said.
    supervisors_[id] = std::make_unique<RankSupervisor>(
        host_, id,
        load_rank_record(entry.path())
            .value_or(RankRecord{
                .exit = protocol::Exit{protocol::ExitCause::Crashed, "its agent has lost its record"}}));
  }
  if (!supervisors_.empty()) log::info("ranks of jobs adopted: {}", supervisors_.size());
}

RankSupervisor* JobRunner::find(const std::string& id) {
  std::erase_if(supervisors_, [](const auto& entry) { return entry.second->finished(); });
  const auto found = supervisors_.find(id);
  return found == supervisors_.end() ? nullptr : found->second.get();
}

bool JobRunner::holds(const std::string& id) {
  const std::lock_guard lock(mutex_);
  return find(id) != nullptr;
}

Strings JobRunner::begin_link() {
  const std::lock_guard lock(mutex_);
  Strings ids;
  for (const auto& [id, supervisor] : supervisors_) {
    supervisor->reporter().unsubscribe();
    if (!supervisor->released()) ids.push_back(id);
  }
  return ids;
}

void JobRunner::handle(const protocol::RunJob& order) {
  const std::string& id = order.container.id;
  if (!protocol::is_valid_name(id)) throw Error(Code::InvalidArgument, "{} is no allocation ID", quote(id));
  const std::lock_guard lock(mutex_);
  if (find(id) == nullptr) {
    if (order.step != protocol::RunJob::Step::Prepare) {
      host_.send(protocol::Report{
          id, protocol::Phase::Exited, {protocol::ExitCause::Crashed, "its agent has no record of it"}});
      return;
    }
    supervisors_[id] = std::make_unique<RankSupervisor>(host_, id, RankRecord{});
  }
  supervisors_[id]->reporter().subscribe(order.logs_received);
  supervisors_[id]->obey(order);
}

void JobRunner::handle(const protocol::LogsStored& news) {
  const std::lock_guard lock(mutex_);
  if (const auto found = supervisors_.find(news.allocation_id); found != supervisors_.end())
    found->second->reporter().handle(news);
}

void JobRunner::handle(const protocol::Release& release) {
  const std::lock_guard lock(mutex_);
  if (RankSupervisor* supervisor = find(release.allocation_id)) {
    supervisor->reporter().unsubscribe();
    supervisor->release();
  }
}

void JobRunner::handle(const protocol::SampleJob& question) {
  const std::string prefix = question.job_id + ".";
  protocol::Answer answer{question.request_id};
  const std::lock_guard lock(mutex_);
  for (auto rank = supervisors_.lower_bound(prefix);
       rank != supervisors_.end() && rank->first.starts_with(prefix); ++rank) {
    if (const std::optional<protocol::RankSample> sample = rank->second->sample())
      answer.samples.push_back(*sample);
  }
  host_.send(answer);
}

}  // namespace tbhub::agent
