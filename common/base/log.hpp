#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>
#include <utility>

namespace tbhub {
class Setting;
}

/// The program's own log, on standard error. This header keeps spdlog out of every other file.
namespace tbhub::log {

enum class Level : std::uint8_t { Debug, Info, Warning, Error };

struct Options {
  Level level = Level::Info;
  bool json = false;
  bool color = true;
};

/// Reads a config's `log` section.
Options read_options(const Setting& section);
void configure(const Options& options);
bool enabled(Level level);
/// Writes one line, whatever characters the message holds.
void write(Level level, std::string_view message);

template <class... Args>
void debug(fmt::format_string<Args...> format, Args&&... args) {
  if (enabled(Level::Debug)) write(Level::Debug, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warning(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Warning, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void error(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::Error, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace tbhub::log
