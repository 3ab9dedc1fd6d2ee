#pragma once

#include "master/http/call.hpp"
#include "master/summaries/fetcher.hpp"

namespace tbhub::master {

/// What reading summaries works with.
struct SummaryContext {
  const CallContext& master;
  ConnectionPool& database;
  Control& control;
  Links& links;
  Refresher& refresher;
  SummaryFetcher& fetcher;
};

/// Starts or wakes a board, and returns its ID. It is called only where no agent can open a reader.
using OpenBoard = std::function<std::string()>;

/// Reads the event files of these trials, or of all if there are none, and stores their summaries. A trial
/// whose files are gone keeps the summary that it has. Blocks, and returns what went wrong.
Strings refresh_summaries(const SummaryContext& context, int experiment_id, const std::set<int>& only,
                          const OpenBoard& open_board);

}  // namespace tbhub::master
