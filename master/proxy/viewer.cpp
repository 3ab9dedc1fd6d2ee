#include "master/proxy/viewer.hpp"

#include <nlohmann/json.hpp>

#include "common/base/gzip.hpp"
#include "common/base/json.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kShortestHeartbeat = 100ms;
constexpr Duration kLongestHeartbeat = 30s;
/// So that two can be lost.
constexpr int kHeartbeatsPerTimeout = 4;

std::int64_t heartbeat_ms(const Board& board, const Policy& policy) {
  const Duration timeout = policy.idle_timeout(board);
  return (timeout == 0s
              ? kLongestHeartbeat
              : std::clamp(timeout / kHeartbeatsPerTimeout, kShortestHeartbeat, kLongestHeartbeat)) /
         1ms;
}

}  // namespace

std::string viewer_tags(const Board& board, const Policy& policy) {
  static const std::string style = web::static_url("board.css");
  static const std::string script = web::static_url("board.js");
  return fmt::format(R"(<link rel="stylesheet" href="{}"><script src="{}" data-base="/proxy/{}/" )"
                     R"(data-heartbeat-ms="{}" data-untouched-ms="{}"></script>)",
                     style, script, board.id, heartbeat_ms(board, policy),
                     policy.untouched_tab_timeout / 1ms);
}

http::Response with_viewer_tags(http::Response page, std::string_view tags, bool compress) {
  const std::string_view encoding = page.headers.get("Content-Encoding");
  if (!page.headers.get("Content-Type").starts_with("text/html") ||
      !(encoding.empty() || encoding == "identity"))
    return page;
  page.body.insert(std::min(page.body.find("<script"), page.body.size()), tags);
  page.headers.remove("Content-Encoding");
  page.headers.set("Vary", "Accept-Encoding");
  if (compress) {
    page.body = gzip(page.body);
    page.headers.add("Content-Encoding", "gzip");
  }
  return page;
}

http::Response standing_of(const Board& board, bool running, const Policy& policy) {
  Json sources = Json::array();
  for (const Source& source : board.sources) {
    const protocol::SourceStatus status = board.status_of(source);
    sources.push_back({{"name", source.name},
                       {"uri", source.full_uri()},
                       {"state", to_string(status.state)},
                       {"message", status.message}});
  }
  return http::json_response(dump_json({{"running", running},
                                        {"step", running ? "Ready." : web::progress_of(board)},
                                        {"heartbeatMs", heartbeat_ms(board, policy)},
                                        {"sources", sources}}));
}

}  // namespace tbhub::master
