#pragma once

#include "agent/index/segment.hpp"

namespace tbhub::agent::data {

/// What the index needs of a `Summary.Value`. The views point into the record.
struct SummaryValue {
  std::string_view tag;
  Metadata metadata;
  /// The type is `None` unless the value is one number.
  NumberType type = NumberType::None;
  /// The bits of an `Int64`, or else of a double, which holds a float exactly.
  std::int64_t bits = 0;
  std::int64_t blob_count = 0;
  /// The last element of a tensor of strings.
  std::string_view text;
};

/// Classifies the value as TensorBoard does. Throws `protozero::exception` if the bytes are not such a
/// message.
SummaryValue read_summary_value(std::string_view bytes);

}  // namespace tbhub::agent::data
