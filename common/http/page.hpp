#pragma once

#include "common/base/json.hpp"
#include "common/http/url.hpp"

namespace tbhub::http {

/// The part of a list that `offset` and `limit` ask for.
struct Page {
  /// Returns the page's size, or zero for all. A caller who gives an offset will read on from `endIndex`, and
  /// so gets a default size.
  static std::int64_t size_in(const Query& query);

  Page(const Query& query, std::size_t count);
  [[nodiscard]] Json pagination() const;

  std::size_t begin;
  std::size_t end;
  std::size_t total;
};

}  // namespace tbhub::http
