#pragma once

#include "agent/index/index_file.hpp"

/// What an agent and a board's data server say to each other. The agent sends each new index as an
/// attachment, which gets an empty answer, and then a `Contents`, which is answered with `Counts`.
namespace tbhub::agent::data {

/// What `tbhub` is started with to be a data server. Its first message has the socket to serve on attached.
constexpr std::string_view kDataServerRole = "data-server";

struct ShownFile {
  /// In the board's tree.
  std::string path;
  bool is_reported = false;
  /// Counts the board's sources from 0.
  std::size_t source = 0;
  /// Counts the indexes that were sent from 0. One that no file names any more is closed.
  std::size_t index = 0;
  std::vector<Extent> segments;

  bool operator==(const ShownFile&) const = default;
};
/// All that a board shows. An index may hold other files too.
using Contents = std::vector<ShownFile>;

struct RecordCounts {
  std::int64_t superseded = 0;
  std::int64_t skipped = 0;
};
/// By source. Those at the end may be missing.
using Counts = std::vector<RecordCounts>;

std::string encode(const Contents& contents);
Contents decode_contents(std::string_view bytes);
std::string encode(const Counts& counts);
Counts decode_counts(std::string_view bytes);

}  // namespace tbhub::agent::data
