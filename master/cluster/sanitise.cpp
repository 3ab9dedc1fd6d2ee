#include "master/cluster/sanitise.hpp"

#include "common/base/overloaded.hpp"
#include "master/core/model/board.hpp"

namespace tbhub::master {
namespace {

/// These limits are far above what a working agent sends, even if each byte has become an escape.
constexpr std::size_t kMaxLineBytes = 32 * kKiB;
constexpr std::size_t kMaxExitMessageBytes = 512 * kKiB;
constexpr std::int64_t kMaxLogPosition = std::int64_t{1} << 50;
constexpr Duration kMaxClockError = std::chrono::years(100);

void cut(std::string& text, std::size_t max_bytes) { text.resize(std::min(text.size(), max_bytes)); }

}  // namespace

void sanitise(protocol::AgentMessage& message, Time now) {
  const auto sanitise_time = [now](std::int64_t& micros) {
    if (micros < 0 || micros > to_micros(now + kMaxClockError)) micros = to_micros(now);
  };
  const auto sanitise_logs = [&](protocol::Logs& logs) {
    logs.offset = std::clamp<std::int64_t>(logs.offset, 0, kMaxLogPosition);
    for (protocol::LogLine& line : logs.lines) {
      sanitise_time(line.time_us);
      cut(line.text, kMaxLineBytes);
    }
  };
  const auto sanitise_sources = [&](protocol::SourcesReport& report) {
    report.sources.resize(std::min(report.sources.size(), kMaxSources));
    for (protocol::SourceStatus& source : report.sources) {
      sanitise_time(source.synced_at_us);
      sanitise_time(source.stale_since_us);
      cut(source.message, kMaxLineBytes);
    }
  };
  std::visit(Overloaded{sanitise_logs, sanitise_sources,
                        [&](protocol::Hello& hello) { sanitise_time(hello.sent_at_us); },
                        [](protocol::Report& report) { cut(report.exit.message, kMaxExitMessageBytes); },
                        [](protocol::Answer& answer) {
                          for (protocol::PieceResult& piece : answer.pieces)
                            cut(piece.message, kMaxLineBytes);
                        },
                        [](auto& /*other*/) {}},
             message);
}

}  // namespace tbhub::master
