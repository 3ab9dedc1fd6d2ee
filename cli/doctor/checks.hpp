#pragma once

#include "agent/config/config.hpp"
#include "cli/client/client.hpp"
#include "master/config/config.hpp"

namespace tbhub::cli {

/// Prints each finding as it comes, or all at the end as JSON.
class Findings {
 public:
  explicit Findings(bool as_json) : as_json_(as_json) {}

  /// `look` returns what is well, or throws what is not. Returns which.
  bool check(const std::string& subject, const std::string& fix, const std::function<std::string()>& look);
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

void check_master(Findings& findings, const master::Config& config);
void check_agent(Findings& findings, const agent::Config& config);
/// Gateways are tried only from a master's machine, as others may rightly be kept from them.
void check_cluster(Findings& findings, const Client& client, bool tries_gateways);

}  // namespace tbhub::cli
