#include "master/core/database/restores.hpp"

#include <nlohmann/json.hpp>

#include "common/base/log.hpp"

namespace tbhub::master {

void skip_ids_lost_in_restore(Connection& connection) {
  // The gap is a thousand IDs, plus one for each second since the dump's last entry. So a second restore of
  // the same dump also skips the IDs issued after the first.
  const std::vector<Json> skipped = connection.query(R"(
      WITH restored AS (
        UPDATE restore_mark SET origin = format('%s %s', pg_current_xact_id()::text::bigint % 4294967296, tableoid)
        WHERE origin <> format('%s %s', xmin, tableoid) RETURNING 1
      ), gap AS (
        SELECT 1000 + greatest(0, extract(epoch FROM now() - greatest(
          (SELECT min(applied_at) FROM schema_migrations), (SELECT max(time) FROM audit))))::bigint AS ids
        FROM restored
      )
      SELECT jsonb_build_array(ids, setval('experiments_id_seq', nextval('experiments_id_seq') + ids),
                               setval('trials_id_seq', nextval('trials_id_seq') + ids))
      FROM gap)");
  if (skipped.empty()) return;
  log::warning("the database has been restored, so the next {} IDs of experiments and trials are passed over",
               skipped.front().at(0).get<std::int64_t>());
}

}  // namespace tbhub::master
