#pragma once

#include <deque>

#include "agent/index/server/catalog.hpp"
#include "common/base/worker_pool.hpp"
#include "common/http/message.hpp"

namespace tbhub::agent::data {

enum class RecordFormat : std::uint8_t {
  /// `{"wallTime": TIME, "step": STEP, "value": VALUE}`, with commas between them.
  Objects,
  /// `[TIME, STEP, VALUE]`, with commas between them.
  Arrays,
  /// CSV lines of time, step and value.
  Csv,
  /// `[TIME, STEP, PATH, OFFSET, LENGTH, BLOB_COUNT]`, where the path is percent-encoded.
  Positions,
};

/// A response's body. Its records are sampled and printed only while it is sent, so a long body costs no
/// memory.
class Reply {
 public:
  explicit Reply(std::shared_ptr<const Catalog> catalog) : catalog_(std::move(catalog)) {}

  [[nodiscard]] const Catalog& catalog() const { return *catalog_; }

  Reply& operator<<(std::string_view text);
  /// Adds a comma, unless the text ends with an opening bracket.
  Reply& separate();
  /// Adds the name of an object's member.
  Reply& key(std::string_view name);
  /// Adds at most `limit` of the records.
  void add_records(Slices records, std::size_t limit, RecordFormat format);

  /// Appends a little text, and returns whether there is more.
  using Producer = std::function<bool(std::string& piece)>;
  /// Ends the body with what the producer makes while the body is sent.
  void finish_with(Producer producer) { rest_ = std::move(producer); }

  /// Appends the next part of the body, and returns whether there is more.
  bool produce(std::string& piece);

  std::string_view content_type = "application/json";
  /// If this is set, a browser saves the body under this name.
  std::string_view file_name;

 private:
  struct Part {
    std::string text;
    /// The records follow the text.
    Slices records;
    std::size_t limit = 0;
    RecordFormat format = RecordFormat::Objects;
  };

  std::shared_ptr<const Catalog> catalog_;
  std::deque<Part> parts_{1};
  /// The position within the first part's records, once they have been sampled.
  std::optional<std::size_t> next_slice_;
  bool is_first_record_ = true;
  Producer rest_;
};

/// Makes the first piece at once, and any others on the workers.
http::Response response_with(Reply reply, bool compresses, WorkerPool& workers);

}  // namespace tbhub::agent::data
