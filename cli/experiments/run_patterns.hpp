#pragma once

#include "cli/syntax/syntax.hpp"

namespace tbhub::cli {

/// The options that choose among the runs of a source.
struct RunPatterns {
  Strings include;
  Strings exclude;

  void declare(Subcommand& command) {
    command.option("--include", include, "Only runs that match; may be repeated")
        .value_name("PATTERN")
        .one_value_each();
    command.option("--exclude", exclude, "No runs that match; may be repeated")
        .value_name("PATTERN")
        .one_value_each();
  }
};

}  // namespace tbhub::cli
