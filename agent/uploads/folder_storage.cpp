#include <fcntl.h>
#include <unistd.h>

#include "agent/sync/paths/rules.hpp"
#include "agent/uploads/storage.hpp"
#include "common/base/crypto.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

void sync_to_disk(const Fd& file) {
  if (fsync(file.get()) != 0) throw_errno("cannot write to disk");
}

/// Makes what is missing of the folder, durably, and follows no symlink.
Fd open_private_folder(const std::string& root, std::string_view folder) {
  Fd current = open_file(root, O_RDONLY | O_DIRECTORY);
  for (const std::string_view part : split(folder, '/')) {
    const std::string name(part);
    if (mkdirat(current.get(), name.c_str(), S_IRWXU) != 0 && errno != EEXIST)
      throw_errno("cannot make the folder " + quote(name));
    // Another thread may have made the folder, and not have synced it yet.
    sync_to_disk(current);
    Fd inner(openat(current.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (!inner) throw_errno("cannot open the folder " + quote(name));
    current = std::move(inner);
  }
  return current;
}

/// Returns false if the file lacks the bytes before the piece. A file is cut short only where an earlier
/// attempt may have left something, so that a write which has hung cannot cut off what came after it.
bool write_piece(const Fd& folder, const std::string& name, std::int64_t offset, std::string_view bytes,
                 bool has_leftovers) {
  const Fd file(
      openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (!file) throw_errno("cannot open the file");
  if (status_of(file).st_size < offset) return false;
  if (has_leftovers) truncate_file(file, offset);
  try {
    write_at(file, offset, bytes);
    sync_to_disk(file);
  } catch (const std::system_error& error) {
    // A full disk gets its room back.
    if (error.code().value() == ENOSPC || error.code().value() == EDQUOT) truncate_file(file, offset);
    throw;
  }
  return true;
}

}  // namespace

protocol::PieceResult store_in_folder(const std::string& root, const std::string& folder,
                                      const protocol::Piece& piece, std::string_view bytes) {
  using enum protocol::PieceResult::Outcome;
  const Fd home = open_private_folder(
      root, join_path(join_path(folder, protocol::kUploadLogsFolder), folder_of(piece.path)));
  const std::string name(name_of(piece.path));
  // The rename below would fail, and leave a staged piece that no quota counts.
  if (struct stat found{};
      fstatat(home.get(), name.c_str(), &found, AT_SYMLINK_NOFOLLOW) == 0 && S_ISDIR(found.st_mode))
    throw Error(Code::AlreadyExists, "the upload has a folder of that name");
  if (piece.total == 0 && piece.offset > 0)
    return {write_piece(home, name, piece.offset, bytes, piece.last_part > piece.part) ? Stored : Lost};

  // An event file's first piece is staged too, so that boards see a new file if it replaces another.
  const Fd staging = open_private_folder(root, join_path(folder, kStagingFolder));
  const std::string staged = digest(piece.path);
  if (!write_piece(staging, staged, piece.offset, bytes, true)) return {Lost};
  const bool is_whole = piece.end() >= piece.total;
  if (is_whole && renameat(staging.get(), staged.c_str(), home.get(), name.c_str()) != 0)
    throw_errno("cannot put the file in its place");
  sync_to_disk(is_whole ? home : staging);
  return {Stored};
}

}  // namespace tbhub::agent
