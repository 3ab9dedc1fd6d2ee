#include "agent/index/server/messages.hpp"

#include <cstring>
#include <span>

namespace tbhub::agent::data {
namespace {

// Both ends are the same build on one machine, so plain structs are sent byte for byte.

struct ShowingHead {
  std::size_t is_complete;
  std::size_t is_stale;
  std::size_t message_bytes;
};

struct FileHead {
  std::size_t is_reported;
  std::size_t source;
  std::size_t index;
  std::size_t path_bytes;
  std::size_t segment_count;
};

template <class Item>
void append_items(std::string& bytes, std::span<const Item> items) {
  bytes.append(reinterpret_cast<const char*>(items.data()), items.size_bytes());
}

template <class Item>
void take_items(std::string_view& bytes, std::span<Item> items) {
  bytes = bytes.substr(bytes.copy(reinterpret_cast<char*>(items.data()), items.size_bytes()));
}

}  // namespace

std::string encode(const Showing& showing) {
  std::string bytes;
  const auto& [is_complete, is_stale, message] = showing.completeness;
  const ShowingHead first{is_complete ? 1U : 0U, is_stale ? 1U : 0U, message.size()};
  append_items(bytes, std::span(&first, 1));
  bytes += message;
  for (const ShownFile& file : showing.files) {
    const FileHead head{file.is_reported ? 1U : 0U, file.source, file.index, file.path.size(),
                        file.segments.size()};
    append_items(bytes, std::span(&head, 1));
    bytes += file.path;
    append_items(bytes, std::span(file.segments));
  }
  return bytes;
}

Showing decode_showing(std::string_view bytes) {
  ShowingHead first{};
  take_items(bytes, std::span(&first, 1));
  Completeness completeness{first.is_complete != 0, first.is_stale != 0,
                            std::string(first.message_bytes, '\0')};
  take_items(bytes, std::span(completeness.message));
  Contents contents;
  while (!bytes.empty()) {
    FileHead head{};
    take_items(bytes, std::span(&head, 1));
    ShownFile& file =
        contents.emplace_back(ShownFile{std::string(head.path_bytes, '\0'), head.is_reported != 0,
                                        head.source, head.index, std::vector<Extent>(head.segment_count)});
    take_items(bytes, std::span(file.path));
    take_items(bytes, std::span(file.segments));
  }
  return {std::move(contents), std::move(completeness)};
}

std::string encode(const Counts& counts) {
  std::string bytes;
  append_items(bytes, std::span(counts));
  return bytes;
}

Counts decode_counts(std::string_view bytes) {
  Counts counts(bytes.size() / sizeof(RecordCounts));
  take_items(bytes, std::span(counts));
  return counts;
}

}  // namespace tbhub::agent::data
