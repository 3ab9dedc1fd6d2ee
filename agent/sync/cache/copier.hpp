#pragma once

#include "agent/sync/cache/md5.hpp"
#include "agent/sync/sources/reader.hpp"
#include "common/base/files.hpp"

/// Copies one file. An event file grows in place by whole records, and after any other change a new file
/// takes its name, so that what has been indexed of a copy stays true.
namespace tbhub::agent {

/// Random, as an index keeps it across restarts, and never zero.
std::uint64_t new_file_id();

struct Copy {
  /// Changes when a new file takes the name. Zero while there is none.
  std::uint64_t id = 0;
  /// For an event file, a record's end.
  std::int64_t bytes = 0;
  /// The source's, when it was last read to its end.
  FileVersion version;
  /// The first record that fails its checksum but has others after it. The indexer skips such a one.
  std::int64_t corrupt_begin = 0;
  std::int64_t corrupt_end = 0;
  /// The source has more than `bytes`, and that is no record.
  bool damaged = false;
  /// It has grown since all of it was last known to equal the source.
  bool is_unchecked = false;
  /// How much of it has been synced to disk.
  std::int64_t synced_bytes = 0;
  /// Of all its bytes. Absent until a store's hash is first checked.
  std::optional<Md5> hash;
  /// The source has no hash of it, or one that is no MD5 of the content, as under some kinds of encryption.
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
  /// A free name on the same filesystem.
  Path temp_file;
  /// Called after each piece that arrives.
  std::function<void()> progress;
  std::stop_token stop;
  CompareScope scope = CompareScope::Ends;
};

/// Keeps `copy` true to the file also if it throws.
void update_copy(const CopyRequest& request, Copy& copy);

/// Cuts an event file that was left half written back to its whole records, and returns its length. It trusts
/// those before `from`.
std::int64_t trim_to_records(const Path& file, std::int64_t from);

/// Boards run as another user, whatever the agent's umask.
Fd create_readable(const Path& file);

}  // namespace tbhub::agent
