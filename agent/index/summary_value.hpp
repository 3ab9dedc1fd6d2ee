#pragma once

#include "agent/index/segment.hpp"

namespace tbhub::agent::data {

/// What the index needs of a `Summary.Value`. It points into the record.
struct SummaryValue {
  std::string_view tag;
  Metadata metadata;
  /// `None` unless it is one number.
  NumberType type = NumberType::None;
  /// Of an `Int64`, or else of a double, which holds a float exactly.
  std::int64_t bits = 0;
  std::int64_t blob_count = 0;
};

/// Classifies it as TensorBoard does. Throws `protozero::exception` if it is no such message.
SummaryValue read_summary_value(std::string_view bytes);

}  // namespace tbhub::agent::data
