#include "common/base/log.hpp"

#include <spdlog/sinks/stdout_color_sinks.h>
#include <spdlog/spdlog.h>

#include <array>
#include <atomic>

#include "common/base/json.hpp"
#include "common/base/setting.hpp"
#include "common/base/text.hpp"

namespace tbhub::log {
namespace {

struct Output {
  std::shared_ptr<spdlog::sinks::stderr_color_sink_mt> sink =
      std::make_shared<spdlog::sinks::stderr_color_sink_mt>();
  spdlog::logger logger{"tbhub", sink};
  std::atomic<bool> json = false;
};

Output& output() {
  static Output instance;
  return instance;
}

spdlog::level::level_enum to_spdlog(Level level) {
  constexpr std::array kLevels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn,
                               spdlog::level::err};
  return kLevels.at(static_cast<std::size_t>(level));
}

}  // namespace

Options read_options(const Setting& section) {
  section.allow_keys({"level", "format", "color"});
  const std::string level =
      section["level"].choice({"trace", "debug", "info", "warn", "warning", "error", "fatal"}, "info");
  Options options{.json = section["format"].choice({"text", "json"}, "text") == "json",
                  .color = section["color"].boolean(true)};
  if (level == "trace" || level == "debug") options.level = Level::Debug;
  if (level == "warn" || level == "warning") options.level = Level::Warning;
  if (level == "error" || level == "fatal") options.level = Level::Error;
  return options;
}

void configure(const Options& options) {
  Output& out = output();
  out.json = options.json;
  out.sink->set_color_mode(options.color ? spdlog::color_mode::automatic : spdlog::color_mode::never);
  out.logger.set_level(to_spdlog(options.level));
  out.logger.set_pattern(options.json ? R"({"time":"%Y-%m-%dT%H:%M:%S.%eZ","level":"%l","message":%v})"
                                      : "%Y-%m-%dT%H:%M:%S.%eZ %^%-7l%$ %v",
                         spdlog::pattern_time_type::utc);
}

bool enabled(Level level) { return output().logger.should_log(to_spdlog(level)); }

void write(Level level, std::string_view message) {
  if (!enabled(level)) return;
  Output& out = output();
  out.logger.log(to_spdlog(level), out.json ? json_string(message) : printable(message));
}

}  // namespace tbhub::log
