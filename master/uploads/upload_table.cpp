#include "master/uploads/upload_table.hpp"

#include <numeric>

#include "master/core/database/columns.hpp"
#include "master/core/model/stored_json.hpp"

namespace tbhub::master {
namespace {

constexpr std::array<std::string_view, 4> kUploadStates{"open", "copying", "frozen", "deleting"};
constexpr const char* kUsersUploadBytes =
    "SELECT to_jsonb(coalesce(sum(bytes), 0)) FROM uploads WHERE owner_id = $1";

UploadState first_state_of(const Board& board) {
  return board.is_snapshot() ? UploadState::Copying : UploadState::Open;
}

std::int64_t charged_for(const std::vector<StoredFile>& files) {
  return std::transform_reduce(files.begin(), files.end(), std::int64_t{0}, std::plus(),
                               std::mem_fn(&StoredFile::charged));
}

/// Returns the room that the whole files which begin in this batch will need beyond what they are charged.
std::int64_t announced_by(const Batch& batch, const std::vector<StoredFile>& files) {
  std::int64_t announced = 0;
  for (std::size_t i = 0; i < files.size(); ++i) {
    if (batch[i].offset == 0)
      announced += std::max<std::int64_t>(0, files[i].size + batch[i].total - files[i].charged());
  }
  return announced;
}

}  // namespace

std::string_view to_string(UploadState state) { return kUploadStates.at(static_cast<std::size_t>(state)); }

void require_upload_quota(const Board& board, std::int64_t used, std::int64_t added, std::int64_t quota) {
  if (quota == 0 || added <= 0 || used + added <= quota) return;
  throw Error(
      Code::FailedPrecondition,
      "the uploads of {} take {} of the {} that the quota allows, so {} more do not fit; what was uploaded "
      "before is kept, and `tbhub uploads delete NAME` makes room",
      board.owner_name, format_size(used), format_size(quota), format_size(added));
}

void UploadTable::add(const Board& board, const std::string& origin) {
  // The row in folder_owners hides the upload from other people's boards on a folder above the storage.
  pool_.query(R"(
      WITH folder AS (INSERT INTO folder_owners VALUES ($1::uuid::text, -1, $2, $3) ON CONFLICT DO NOTHING)
      INSERT INTO uploads (id, owner_id, origin, state, updated_at) VALUES ($1, $2, $4, $5, $6)
      ON CONFLICT DO NOTHING)",
              {board.id, std::to_string(board.owner_id), std::to_string(board.workspace_id), origin,
               std::string(to_string(first_state_of(board))), format_time(now())});
}

Strings UploadTable::with_origin(int owner_id, const std::string& origin) {
  return Json(pool_.query("SELECT to_jsonb(id) FROM uploads WHERE owner_id = $1 AND origin = $2 ORDER BY "
                          "updated_at DESC",
                          {std::to_string(owner_id), origin}))
      .get<Strings>();
}

std::map<std::string, Upload> UploadTable::of_boards(const std::vector<const Board*>& boards) {
  std::map<std::string, Upload> uploads;
  Strings ids;
  for (const Board* board : boards)
    uploads[ids.emplace_back(board->id)] = {.state = first_state_of(*board), .updated_at = board->created_at};
  for (const Json& row :
       pool_.query("SELECT to_jsonb(u) FROM uploads u WHERE id = ANY ($1)", {array_parameter(ids)})) {
    uploads[row.at("id")] = {enum_named<UploadState>(kUploadStates, row.at("state").get<std::string>()),
                             row.at("bytes"), row.at("files"), read_time(row.at("updated_at"))};
  }
  return uploads;
}

std::string UploadTable::any_stored() {
  const std::vector<Json> rows = pool_.query(R"(
      SELECT to_jsonb(id) FROM uploads
      WHERE state <> 'deleting' AND EXISTS (SELECT FROM upload_files WHERE upload_id = id AND size > 0)
      ORDER BY id LIMIT 1)");
  return rows.empty() ? "" : rows.front().get<std::string>();
}

std::int64_t UploadTable::bytes_of_user(int owner_id) {
  return pool_.query(kUsersUploadBytes, {std::to_string(owner_id)}).at(0);
}

void UploadTable::set_state(const std::string& id, UploadState state) {
  pool_.query("UPDATE uploads SET state = $2 WHERE id = $1 AND state <> 'deleting'",
              {id, std::string(to_string(state))});
}

std::vector<StoredFile> UploadTable::files(const std::string& id, const std::string& after,
                                           std::size_t limit) {
  return Json(pool_.query("SELECT to_jsonb(f) FROM upload_files f WHERE upload_id = $1 AND path > $2 ORDER "
                          "BY path LIMIT $3",
                          {id, printable(after), std::to_string(limit)}))
      .get<std::vector<StoredFile>>();
}

std::vector<StoredFile> UploadTable::change_files(const Board& board, const Batch& batch,
                                                  const Change& change,
                                                  const std::function<void(std::vector<StoredFile>&)>& edit) {
  Json paths = Json::array();
  for (const SentPiece& piece : batch) paths.push_back(piece.path);
  const std::string owner = std::to_string(board.owner_id);
  std::vector<StoredFile> files;
  pool_.transaction([&](Connection& connection) {
    // One user's changes take turns, so that the quota is exact.
    connection.query("SELECT to_jsonb(true) FROM pg_advisory_xact_lock('uploads'::regclass::integer, $1)",
                     {owner});
    const std::vector<Json> upload =
        connection.query("SELECT to_jsonb(u) FROM uploads u WHERE id = $1 FOR UPDATE", {board.id});
    if (upload.empty() || upload.front().at("state") != to_string(change.state)) {
      throw Error(
          Code::FailedPrecondition, "{} takes no files, as it {}", quote(board.name),
          board.is_snapshot() && change.state == UploadState::Open ? "is a snapshot" : "is being deleted");
    }
    std::int64_t new_files = 0;
    for (const Json& row : connection.query(R"(
        SELECT coalesce(to_jsonb(f), to_jsonb(p.path)) FROM jsonb_array_elements_text($2) WITH ORDINALITY p (path, place)
        LEFT JOIN upload_files f ON f.upload_id = $1 AND f.path = p.path ORDER BY p.place)",
                                            {board.id, parameter(paths)})) {
      new_files += row.is_string() ? 1 : 0;
      files.push_back(row.is_string() ? StoredFile{row.get<std::string>()} : row.get<StoredFile>());
    }
    if (std::cmp_greater(upload.front().at("files").get<std::int64_t>() + new_files,
                         protocol::kMaxUploadFiles)) {
      throw Error(Code::FailedPrecondition, "an upload may have {} files; send the rest under another name",
                  protocol::kMaxUploadFiles);
    }
    const std::int64_t before = charged_for(files);
    edit(files);
    const std::int64_t added = charged_for(files) - before;
    if (change.quota > 0)
      require_upload_quota(board, connection.query(kUsersUploadBytes, {owner}).at(0),
                           added + announced_by(batch, files), change.quota);
    connection.query(
        R"(
        WITH totals AS (UPDATE uploads SET bytes = bytes + $3, files = files + $4, updated_at = $5 WHERE id = $1)
        INSERT INTO upload_files
        SELECT $1, path, size, crc32, partial_size, partial_crc32, part, part_start, last_part, outdated,
          reserved, batch_id
        FROM jsonb_populate_recordset(NULL::upload_files, $2)
        ON CONFLICT (upload_id, path) DO UPDATE SET size = excluded.size, crc32 = excluded.crc32,
          partial_size = excluded.partial_size, partial_crc32 = excluded.partial_crc32, part = excluded.part,
          part_start = excluded.part_start, last_part = excluded.last_part, outdated = excluded.outdated,
          reserved = excluded.reserved, batch_id = excluded.batch_id)",
        {board.id, parameter(files), std::to_string(added), std::to_string(new_files), format_time(now())});
  });
  return files;
}

}  // namespace tbhub::master
