#include "common/http/page.hpp"

#include <nlohmann/json.hpp>

namespace tbhub::http {

std::int64_t Page::size_in(const Query& query) {
  constexpr std::int64_t kDefaultSize = 1000;
  return query.get("limit").empty() && !query.get("offset").empty() ? kDefaultSize : query.count("limit");
}

Page::Page(const Query& query, std::size_t count)
    : begin(std::min(static_cast<std::size_t>(query.count("offset")), count)), end(count), total(count) {
  const auto limit = static_cast<std::size_t>(size_in(query));
  if (limit > 0) end = begin + std::min(limit, count - begin);
}

Json Page::pagination() const { return {{"startIndex", begin}, {"endIndex", end}, {"total", total}}; }

}  // namespace tbhub::http
