#include "master/proxy/viewer.hpp"

#include <nlohmann/json.hpp>

#include "common/base/gzip.hpp"
#include "common/base/json.hpp"
#include "master/web/pages.hpp"

namespace tbhub::master {
namespace {

constexpr Duration kShortestHeartbeat = 100ms;
constexpr Duration kLongestHeartbeat = 30s;
/// A board stays awake even if two heartbeats are lost.
constexpr int kHeartbeatsPerTimeout = 4;

std::int64_t heartbeat_ms(const Board& board, const Policy& policy) {
  const Duration timeout = policy.idle_timeout(board);
  return (timeout == 0s
              ? kLongestHeartbeat
              : std::clamp(timeout / kHeartbeatsPerTimeout, kShortestHeartbeat, kLongestHeartbeat)) /
         1ms;
}

/// Returns the content security policy with one more origin for scripts and fonts.
std::string allowing(std::string_view policy, const std::string& origin) {
  Strings directives;
  for (const std::string_view piece : split(policy, ';')) {
    const std::string directive(trim(piece));
    const bool widened = directive.starts_with("script-src ") || directive.starts_with("font-src ");
    directives.push_back(widened ? fmt::format("{} {}", directive, origin) : directive);
  }
  return join(directives, ";");
}

/// Returns the sources in one line. A guest is told only the board's name.
std::string location_of(const Visit& visit) {
  if (visit.is_guest()) return visit.board->name;
  Strings places;
  for (const Source& source : visit.board->sources)
    places.push_back(source.experiment_id == 0 ? source.full_uri() : "experiment " + source.name);
  return join(places, ", ");
}

}  // namespace

std::string viewer_tags(const Visit& visit, const Policy& policy, const web::Place& place) {
  const Board& board = *visit.board;
  // A board's own host may not know the master's address.
  const std::string_view rights = visit.caller.role_on(board) >= Role::Editor ? " data-may-share" : "";
  const std::string ui = visit.is_embedded ? " data-is-embedded"
                         : visit.at_own_host() && place.home == "/"
                             ? ""
                             : fmt::format(R"( data-home="{}" data-id="{}"{})", web::escape_html(place.home),
                                           board.id, visit.is_guest() ? " data-is-guest" : rights);
  return fmt::format(R"(<link rel="stylesheet" href="{}"><script src="{}" data-base="{}" )"
                     R"(data-heartbeat-ms="{}" data-untouched-ms="{}" data-name="{}"{}></script>)",
                     web::static_url("board.css", place), web::static_url("board.js", place),
                     place.board_path, heartbeat_ms(board, policy), policy.untouched_tab_timeout / 1ms,
                     web::escape_html(board.name), ui);
}

http::Response with_name_and_sources(http::Response reply, const Visit& visit) {
  Json fields;
  try {
    fields = parse_json(reply.body);
  } catch (const Error&) {
    return reply;
  }
  if (!fields.is_object()) return reply;
  for (const char* key : {"data_location", "logdir"}) {
    if (fields.contains(key)) fields[key] = location_of(visit);
  }
  // A title from TensorBoard's own flag stays.
  const auto title = fields.find("window_title");
  if (title != fields.end() && title->is_string() && title->get_ref<const std::string&>().empty())
    *title = visit.board->name;
  reply.body = dump_json(fields);
  return reply;
}

http::Response with_additions(http::Response page, const PageAdditions& additions) {
  const std::string_view encoding = page.headers.get("Content-Encoding");
  if (!page.headers.get("Content-Type").starts_with("text/html") ||
      !(encoding.empty() || encoding == "identity"))
    return page;
  page.body.insert(std::min(page.body.find("<script"), page.body.size()), additions.tags);
  for (http::Header& header : page.headers) {
    if (!additions.asset_origin.empty() && http::is_named(header, "Content-Security-Policy"))
      header.value = allowing(header.value, additions.asset_origin);
  }
  page.headers.remove("Content-Encoding");
  page.headers.set("Vary", "Accept-Encoding");
  if (additions.compress) {
    page.body = gzip(page.body);
    page.headers.add("Content-Encoding", "gzip");
  }
  return page;
}

std::string progress_of(const Visit& visit) {
  if (visit.is_guest()) return "Starting TensorBoard.";
  const Board& board = *visit.board;
  if (board.routed() != nullptr)
    return fmt::format("Waiting for agent {} to answer.", board.routed()->agent_id);
  const Allocation& allocation = board.current();
  if (allocation.state == AllocationState::Queued) return fmt::format("Queued: {}.", board.wait_reason);
  if (allocation.state == AllocationState::Pulling)
    return fmt::format("Getting its image ready on agent {}.", allocation.agent_id);
  if (allocation.state != AllocationState::Starting) return "Waking.";
  const auto syncing = std::ranges::find(board.source_statuses, protocol::SourceState::Syncing,
                                         &protocol::SourceStatus::state);
  return syncing == board.source_statuses.end() ? "Starting TensorBoard."
                                                : fmt::format("Syncing the logs: {}.", syncing->message);
}

http::Response heartbeat_reply(const Visit& visit, bool running, const Policy& policy) {
  const Board& board = *visit.board;
  const bool guest = visit.is_guest();
  Json sources = Json::array();
  for (const Source& source : board.sources) {
    const protocol::SourceStatus status = board.status_of(source);
    sources.push_back(
        {{"name", source.name},
         {"uri", guest ? "" : source.full_uri()},
         {"state", to_string(status.state)},
         {"message",
          guest && !status.message.empty() ? "There is nothing to show from here yet." : status.message}});
  }
  Json stale;
  if (const protocol::SourceStatus* status = board.stalest())
    stale = {{"since", format_time(from_micros(status->stale_since_us))},
             {"cause", guest ? "" : status->message}};
  return http::json_response(dump_json({{"running", running},
                                        {"name", board.name},
                                        {"location", guest ? "" : location_of(visit)},
                                        {"stale", stale},
                                        {"step", running ? "Ready." : progress_of(visit)},
                                        {"heartbeatMs", heartbeat_ms(board, policy)},
                                        {"sources", sources}}));
}

}  // namespace tbhub::master
