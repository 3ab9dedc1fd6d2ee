#include "cli/uploads/progress_line.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include "cli/client/terminal.hpp"

namespace tbhub::cli {

void ProgressLine::show(std::string_view verb, std::int64_t done, std::int64_t total) {
  const bool is_terminal = isatty(STDERR_FILENO) != 0;
  if (total <= 0 || now() - shown_at_ < (is_terminal ? 100ms : 10000ms)) return;
  shown_at_ = now();
  const std::string text = fmt::format("{} {} of {} ({}%)", verb, format_size(std::min(done, total)),
                                       format_size(total), std::min<std::int64_t>(100, done * 100 / total));
  if (!is_terminal) return say(text);
  std::ignore = std::fputs(fmt::format("\r{}\x1b[K", text).c_str(), stderr);
  is_on_screen_ = true;
}

void ProgressLine::clear() {
  if (std::exchange(is_on_screen_, false)) std::ignore = std::fputs("\r\x1b[K", stderr);
}

}  // namespace tbhub::cli
