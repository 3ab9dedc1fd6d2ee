#pragma once

#include "agent/index/index_file.hpp"

/// The messages between an agent and a board's data server. The agent sends each new index as an attachment,
/// which gets an empty answer, and then a `Showing`, which is answered with `Counts`.
namespace tbhub::agent::data {

/// The argument that makes `tbhub` run as a data server. The first message to the server carries its
/// listening socket.
constexpr std::string_view kDataServerRole = "data-server";

struct ShownFile {
  /// The file's path in the board's tree.
  std::string path;
  bool is_reported = false;
  /// The position of the file's source among the board's sources.
  std::size_t source = 0;
  /// The indexes are numbered from 0 in the order sent. The server closes an index that no file names any
  /// more.
  std::size_t index = 0;
  std::vector<Extent> segments;

  bool operator==(const ShownFile&) const = default;
};
/// All the files that a board shows. An index may hold other files too.
using Contents = std::vector<ShownFile>;

/// How far the files stand for the board's sources.
struct Completeness {
  /// True once every source has been read and indexed to its end, or has failed.
  bool is_complete = false;
  /// True while a source cannot be followed.
  bool is_stale = false;
  /// What is wrong with a source, or why it is empty.
  std::string message;

  bool operator==(const Completeness&) const = default;
};

struct Showing {
  Contents files;
  Completeness completeness;
};

struct RecordCounts {
  std::int64_t superseded = 0;
  std::int64_t skipped = 0;
};
/// The counts of each source. Sources at the end may be missing.
using Counts = std::vector<RecordCounts>;

std::string encode(const Showing& showing);
Showing decode_showing(std::string_view bytes);
std::string encode(const Counts& counts);
Counts decode_counts(std::string_view bytes);

}  // namespace tbhub::agent::data
