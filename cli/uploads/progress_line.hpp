#pragma once

#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub::cli {

/// Says how many bytes are done. At a terminal it rewrites one line, and elsewhere it adds one now and then.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void show(std::string_view verb, std::int64_t done, std::int64_t total);
  void clear();

 private:
  Time shown_at_ = now();
  bool is_on_screen_ = false;
};

}  // namespace tbhub::cli
