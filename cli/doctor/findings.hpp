#pragma once

#include <functional>
#include <string>
#include <vector>

#include "common/base/time.hpp"

namespace tbhub::cli {

/// Prints each finding as it comes, or all at the end as JSON.
class Findings {
 public:
  explicit Findings(bool as_json) : as_json_(as_json) {}

  /// Records the text that `test` returns as a success, or what it throws as a failure. Returns whether it
  /// succeeded.
  bool check(const std::string& subject, const std::string& fix, const std::function<std::string()>& test);
  void warn(const std::string& subject, const std::string& text, const std::string& fix);
  /// `offset` is how far that clock is ahead.
  void check_clock(const std::string& whose, Duration offset);
  void finish() const;

 private:
  struct Finding {
    std::string result;
    std::string subject;
    std::string text;
    std::string fix;
  };
  void add(Finding finding);

  bool as_json_;
  std::vector<Finding> all_;
};

}  // namespace tbhub::cli
