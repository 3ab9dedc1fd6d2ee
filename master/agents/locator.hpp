#pragma once

#include "master/agents/links.hpp"
#include "master/auth/accounts.hpp"

namespace tbhub::master {

struct Findings {
  Locations locations;
  /// One for each path that no agent can read yet.
  Strings warnings;
  /// Set if an agent found a path that no board may show.
  std::optional<Error> refusal;
};

/// Finds out which agents have a board's paths. While a live board's path is nowhere, it keeps
/// looking, because training may yet begin on any of them.
class Locator {
 public:
  Locator(Links& links, Control& control, const LivePolicy& policy, const Accounts& accounts);

  /// Blocks for a few seconds at most.
  Findings locate(const Board& board);

 private:
  [[nodiscard]] std::map<std::string, Strings> questions_about(const Board& board) const;
  void look_again(const std::stop_token& stop);
  [[nodiscard]] bool lacks_agent(const Board& board) const;

  Links& links_;
  Control& control_;
  const LivePolicy& policy_;
  const Accounts& accounts_;
  /// By allocation. Only the thread uses it.
  std::map<std::string, Time> next_looks_;
  std::jthread thread_;
};

}  // namespace tbhub::master
