#include "master/core/model/fingerprint.hpp"

#include "common/base/crypto.hpp"
#include "master/core/model/stored_json.hpp"

namespace tbhub::master {
namespace {

Json filters_of(const Source& source) {
  Json json = Json::object();
  if (!source.glob.empty()) json["glob"] = source.glob;
  if (!source.include.empty()) json["include"] = source.include;
  if (!source.exclude.empty()) json["exclude"] = source.exclude;
  return json;
}

Json request_of(const Board& board) {
  Json sources = Json::object();
  for (const Source& source : board.sources) {
    sources[source.name] =
        Json::array({source.experiment_id == 0 ? Json(source.uri) : Json(source.experiment_id),
                     source.trial_ids, filters_of(source)});
  }
  Json asked{{"owner", board.owner_id}, {"sources", sources}, {"config", board.config}};
  if (board.workspace_id != kDefaultWorkspaceId) asked["workspace"] = board.workspace_id;
  return asked;
}

}  // namespace

std::string fingerprint_of(const Board& board) {
  Json asked = request_of(board);
  asked["config"].erase("description");
  return digest(dump_json(asked));
}

void migrate_fingerprint(Board& board) {
  if (!board.config.description.empty() && board.fingerprint == digest(dump_json(request_of(board))))
    board.fingerprint = fingerprint_of(board);
}

}  // namespace tbhub::master
