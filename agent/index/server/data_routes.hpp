#pragma once

#include "agent/index/server/reply.hpp"
#include "common/http/url.hpp"

/// tbhub's own routes, which `docs/openapi.yaml` describes under a board's path. Each throws an `Error` for
/// the user if the query is wrong.
namespace tbhub::agent::data {

void answer_run_table(const http::Query& query, Reply& reply);
void answer_columns(const http::Query& query, Reply& reply);
void answer_export(const http::Query& query, Reply& reply);
void answer_chart(const http::Query& query, Reply& reply);

/// Only the master asks for this. With `import=true` each run is a trial, and otherwise each folder in
/// `source`. The reply is JSON Lines: first `{"isStale", "message", "skipsTop", "trials"}`, and then for each
/// trial
/// `{"folder", "hparams", "lastStep", "lastWrite", "nonFinite", "metrics"}`. A metric is
/// `{"step", "value", "min", "max", "curve": [[STEP, VALUE]]}`.
void answer_summaries(const http::Query& query, Reply& reply);

}  // namespace tbhub::agent::data
