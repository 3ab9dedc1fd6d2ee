#include "master/uploads/upload_storage.hpp"

#include "common/base/crypto.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kPathLockTimeout = 20s;
constexpr Duration kStorageCheckTimeout = 5s;
constexpr Duration kWriterCheckInterval = 2s;
/// The last piece of a whole file in a store makes the agent copy all of that file.
constexpr Duration kBatchTimeout = 10min;
constexpr Duration kUploadDeletionTimeout = 50s;

const protocol::UnixAccount& agents_own_account() {
  static const protocol::UnixAccount account{.is_agents_own = true};
  return account;
}

}  // namespace

const std::string& upload_root(const Policy& policy) {
  if (policy.uploads.storage.empty())
    throw Error(Code::FailedPrecondition,
                "this cluster keeps no uploads; an admin can set uploads.storage in the master's config");
  return policy.uploads.storage;
}

std::shared_ptr<void> UploadStorage::lock_paths(const std::string& upload_id, const Strings& paths) {
  Lock lock(mutex_);
  const auto are_free = [&]() REQUIRES(mutex_) {
    const auto found = locked_paths_.find(upload_id);
    if (found == locked_paths_.end()) return true;
    const std::set<std::string>& locked = found->second;
    return !locked.contains("") && std::ranges::none_of(paths, [&](const std::string& path) {
      return path.empty() || locked.contains(path);
    });
  };
  if (!unlocked_.wait_for(lock, kPathLockTimeout, are_free))
    throw Error(Code::Unavailable, "another request is still writing these files; try again shortly");
  locked_paths_[upload_id].insert(paths.begin(), paths.end());
  return {nullptr, [this, upload_id, paths](void* /*none*/) {
            const Lock held(mutex_);
            std::set<std::string>& locked = locked_paths_[upload_id];
            for (const std::string& path : paths) locked.erase(path);
            if (locked.empty()) locked_paths_.erase(upload_id);
            unlocked_.notify_all();
          }};
}

std::string UploadStorage::find_writer(const std::string& root) {
  const bool is_path = root.starts_with('/');
  std::vector<AgentPtr> agents = directory_.agents();
  // An order about a store carries the store's key, so a disabled agent never gets one.
  std::erase_if(agents, [&](const AgentPtr& agent) {
    return !agent->connected || !agent->enabled || (is_path && !agent->covers(root));
  });
  Lock lock(mutex_);
  std::ranges::stable_partition(
      agents, [last = writer_.agent_id](const AgentPtr& agent) { return agent->id == last; });
  if (!agents.empty() && agents.front()->id == writer_.agent_id && root == writer_.root &&
      now() < writer_.trusted_until)
    return writer_.agent_id;
  lock.unlock();

  // An empty mount point, or a folder of that name on an agent's own disk, lacks what has been stored.
  const std::string known = is_path ? join_path(root, table_.any_stored()) : "";
  std::string cause = "none that is enabled and has it among its roots is connected";
  for (const AgentPtr& agent : agents) {
    if (is_path) {
      const protocol::Stat question{
          .paths = {known}, .allowed_paths = {root}, .account = agents_own_account()};
      const std::vector<protocol::PathStatus> found =
          links_.ask({{agent->id, question}}, kStorageCheckTimeout)[agent->id].paths;
      if (found.empty() || found.front().state != protocol::PathState::Folder) {
        cause = fmt::format(
            "agent {} cannot open {}; an admin must mount the storage there, or else make that folder",
            agent->id, known);
        continue;
      }
    }
    const Lock held(mutex_);
    writer_ = {agent->id, root, now() + kWriterCheckInterval};
    return agent->id;
  }
  throw Error(Code::Unavailable, "no agent can reach the storage of uploads: {}", cause);
}

std::string UploadStorage::take_batch(const std::string& agent_id, const std::string& batch_id) {
  const Lock lock(mutex_);
  auto node = waiting_batches_.extract({agent_id, batch_id});
  if (!node) throw Error(Code::NotFound, "the master has given that batch up");
  return std::move(node.mapped());
}

std::vector<protocol::PieceResult> UploadStorage::have_written(const std::string& agent_id,
                                                               protocol::StorePieces order,
                                                               std::string bytes) {
  const std::pair key(agent_id, order.batch_id);
  const std::size_t count = order.pieces.size();
  Lock lock(mutex_);
  waiting_batches_[key] = std::move(bytes);
  lock.unlock();
  std::vector<protocol::PieceResult> results =
      links_.ask({{agent_id, std::move(order)}}, kBatchTimeout)[agent_id].pieces;
  lock.lock();
  waiting_batches_.erase(key);
  if (results.size() != count) results.assign(count, {.message = "it is busy, or did not answer"});
  return results;
}

std::vector<UploadStorage::Written> UploadStorage::write(const Board& board, const Batch& batch,
                                                         UploadState state) {
  using enum protocol::PieceResult::Outcome;
  const Policy& policy = *policy_;
  protocol::StorePieces order{.batch_id = random_uuid(), .root = upload_root(policy), .folder = board.id};
  order.store = policy.own_store_for(order.root);
  Strings paths;
  for (const SentPiece& piece : batch) paths.push_back(piece.path);
  const std::string agent_id = find_writer(order.root);
  const std::shared_ptr<void> locked = lock_paths(board.id, paths);

  // These are the positions in the batch of the order's pieces.
  std::vector<std::size_t> begun;
  std::string bytes;
  std::vector<StoredFile> files = table_.change_files(
      board, batch, {state, policy.uploads.quota_per_user}, [&](std::vector<StoredFile>& rows) {
        for (std::size_t i = 0; i < rows.size(); ++i) {
          std::optional<protocol::Piece> piece = begin_piece(rows[i], batch[i]);
          if (!piece) continue;
          rows[i].batch_id = order.batch_id;
          order.pieces.push_back(std::move(*piece));
          begun.push_back(i);
        }
      });
  for (const std::size_t i : begun) bytes += batch[i].packed;

  std::vector<Written> written(batch.size());
  if (!begun.empty()) {
    const std::vector<protocol::PieceResult> results = have_written(agent_id, order, std::move(bytes));
    files = table_.change_files(board, batch, {state}, [&](std::vector<StoredFile>& rows) {
      for (std::size_t n = 0; n < begun.size(); ++n) {
        if (rows[begun[n]].batch_id != order.batch_id)
          throw Error(Code::Unavailable, "another master has taken over; send the batch again");
        end_piece(rows[begun[n]], order.pieces[n], results[n]);
      }
    });
    refresher_.upload_changed(board.id);
    for (std::size_t n = 0; n < begun.size(); ++n) {
      const auto& [outcome, message, crc32, part, part_start] = results[n];
      if (outcome == Interrupted)
        throw Error(Code::Unavailable, "agent {} could not store the files: {}", agent_id, message);
      written[begun[n]] = {.is_stored = outcome == Stored,
                           .refusal = outcome == Refused ? printable(message) : ""};
    }
  }
  for (std::size_t i = 0; i < files.size(); ++i) written[i].file = std::move(files[i]);
  return written;
}

void UploadStorage::delete_files(const Board& board) {
  const Policy& policy = *policy_;
  const std::string& root = upload_root(policy);
  const std::string agent_id = find_writer(root);
  table_.set_state(board.id, UploadState::Deleting);
  const std::shared_ptr<void> locked = lock_paths(board.id, {""});
  const protocol::DeleteFolder order{
      0, root, board.id, {root}, policy.own_store_for(root), agents_own_account()};
  const std::vector<protocol::PathStatus> done =
      links_.ask({{agent_id, order}}, kUploadDeletionTimeout)[agent_id].paths;
  if (done.empty() || done.front().state != protocol::PathState::Deleted) {
    throw Error(Code::Unavailable,
                "agent {} has not deleted all of the files, so delete the upload again: {}", agent_id,
                done.empty() ? "it has not answered yet" : done.front().message);
  }
  refresher_.upload_changed(board.id);
}

}  // namespace tbhub::master
