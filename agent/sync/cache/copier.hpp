#pragma once

#include "agent/sync/cache/md5.hpp"
#include "agent/sync/sources/reader.hpp"
#include "common/base/files.hpp"

/// Copies one file. An event file's copy grows in place by whole records. After any other change a new file
/// takes the copy's name, so that the index of a copy always stays true.
namespace tbhub::agent {

/// Returns an ID that is never zero. It is random because an index keeps IDs across restarts.
std::uint64_t new_file_id();

struct Copy {
  /// The ID changes when a new file takes the name. It is zero while there is no file.
  std::uint64_t id = 0;
  /// An event file's copy always ends with a whole record.
  std::int64_t bytes = 0;
  /// The version that the source's file had when it was last read to its end.
  FileVersion version;
  /// The range of the first record that fails its checksum but has others after it. The indexer skips such
  /// records.
  std::int64_t corrupt_begin = 0;
  std::int64_t corrupt_end = 0;
  /// True if the source's file goes on after `bytes` with something that is not a record.
  bool damaged = false;
  /// True if the copy has grown since all of it was last known to equal the source.
  bool is_unchecked = false;
  /// How much of the copy has been synced to disk.
  std::int64_t synced_bytes = 0;
  /// The hash of the whole copy. It is computed when it is first compared with a store's hash.
  std::optional<Md5> hash;
  /// True if the store has no hash of the object, or one that is not its MD5, as with some kinds of
  /// encryption.
  bool lacks_md5 = false;
};

/// How much of a copy must be compared with the source.
enum class CompareScope : std::uint8_t { None, Ends, Whole };
CompareScope compare_scope(const FileVersion& copied, const FileVersion& listed);

struct CopyRequest {
  SourceReader& reader;
  std::string path;
  FileVersion listed;
  Path target;
  /// An unused name on the target's filesystem.
  Path temp_file;
  /// Is called after each piece that arrives.
  std::function<void()> progress;
  std::stop_token stop;
  CompareScope scope = CompareScope::Ends;
};

/// Brings the target up to date. `copy` describes the target afterwards, even if this throws.
void update_copy(const CopyRequest& request, Copy& copy);

/// Cuts a half-written event file back to its whole records, and returns its length. The records before
/// `from` are not checked.
std::int64_t trim_to_records(const Path& file, std::int64_t from);

/// Creates a file that anyone may read whatever the agent's umask, because boards run as another user.
Fd create_readable(const Path& file);

}  // namespace tbhub::agent
