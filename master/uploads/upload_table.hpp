#pragma once

#include <map>

#include "master/core/database/connection.hpp"
#include "master/core/model/board.hpp"
#include "master/uploads/batch.hpp"

namespace tbhub::master {

/// Only an open upload takes clients' batches. A snapshot is copying, and then frozen.
enum class UploadState : std::uint8_t { Open, Copying, Frozen, Deleting };
std::string_view to_string(UploadState state);

struct Upload {
  UploadState state = UploadState::Open;
  std::int64_t bytes = 0;
  std::int64_t files = 0;
  Time updated_at;
};

/// Every call blocks.
class UploadTable {
 public:
  explicit UploadTable(ConnectionPool& pool) : pool_(pool) {}

  /// Does nothing if the board has its row.
  void add(const Board& board, const std::string& origin);
  /// Returns the IDs of the user's uploads from that origin, of which each workspace has at most one.
  Strings with_origin(int owner_id, const std::string& origin);
  /// A board whose master died before it had added the row counts as empty.
  std::map<std::string, Upload> of_boards(const std::vector<const Board*>& boards);
  Upload of_board(const Board& board) { return of_boards({&board}).at(board.id); }
  /// Returns the ID of an upload that has stored a file, or an empty text.
  std::string any_stored();
  std::int64_t bytes_of_user(int owner_id);
  /// An upload that is being deleted stays so.
  void set_state(const std::string& id, UploadState state);
  /// Returns the files whose paths sort after `after`, in that order.
  std::vector<StoredFile> files(const std::string& id, const std::string& after, std::size_t limit);

  struct Change {
    /// The change is refused in any other state.
    UploadState state = UploadState::Open;
    /// The change is refused if it grows the owner's uploads past this many bytes, unless this is zero.
    std::int64_t quota = 0;
  };
  /// Has `edit` change the batch's files, which it gets in the batch's order, and saves them in one
  /// transaction.
  std::vector<StoredFile> change_files(const Board& board, const Batch& batch, const Change& change,
                                       const std::function<void(std::vector<StoredFile>&)>& edit);

 private:
  ConnectionPool& pool_;
};

/// Throws if the user's uploads, with `added` bytes more, would be over the quota.
void require_upload_quota(const Board& board, std::int64_t used, std::int64_t added, std::int64_t quota);

}  // namespace tbhub::master
