#pragma once

#include "common/base/worker_pool.hpp"
#include "master/http/route.hpp"

namespace tbhub::master {

/// The threads behind the lanes. Each pool is given its threads, the length of its queue, and one user's
/// threads.
struct WorkerPools {
  WorkerPool& of(Lane lane) {
    if (lane == Lane::Password) return passwords;
    if (lane == Lane::SignOn) return sign_ons;
    if (lane == Lane::Report) return reports;
    if (lane == Lane::Upload) return uploads;
    if (lane == Lane::Health) return probes;
    return lane == Lane::AskAgent || lane == Lane::Registration ? agent_questions : general;
  }

  /// Finishes the work that has been accepted. The pools that continue streams stop last.
  void stop() {
    for (WorkerPool* pool :
         {&passwords, &sign_ons, &agent_questions, &reports, &uploads, &probes, &general, &downloads})
      pool->stop();
  }

  WorkerPool general{16, 4096, 4};
  /// Downloads wait for agents, a piece at a time.
  WorkerPool downloads{8, 4096, 4};
  WorkerPool passwords{2, 1024};
  WorkerPool sign_ons{8, 256};
  WorkerPool agent_questions{32, 4096, 8};
  WorkerPool reports{8, 20000, 4};
  WorkerPool uploads{16, 4096, 4};
  WorkerPool probes{2, 1024};
};

}  // namespace tbhub::master
