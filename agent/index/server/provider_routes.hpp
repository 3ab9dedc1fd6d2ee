#pragma once

#include "agent/index/server/reply.hpp"

/// The requests of `index_provider.py`, through which TensorBoard's plugins read the index. Each posts a JSON
/// object.
///
/// - `/provider/runs` gives `{RUN: START_TIME}`, and `/provider/plugins` a list of names.
/// - `/provider/list` takes `class`, `plugin`, and `runs` and `tags`, which are null for all. It gives
///   `{RUN: {TAG: [MAX_STEP, MAX_TIME, MAX_BLOB_COUNT, BASE64_CONTENT, DISPLAY_NAME, DESCRIPTION]}}`.
/// - `/provider/read` also takes `limit`, which is null for all, and may take one `step`. It gives
///   `{RUN: {TAG: RECORDS}}`, as `RecordFormat::Arrays` for scalars and else as `RecordFormat::Positions`.
namespace tbhub::agent::data {

/// Fills in the reply. Returns false for any other path. Throws if the body is not as described above.
bool answer_provider(const http::Request& request, Reply& reply);

}  // namespace tbhub::agent::data
