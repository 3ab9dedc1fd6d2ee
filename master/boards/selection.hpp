#pragma once

#include "master/boards/routes.hpp"
#include "master/experiments/model/experiment.hpp"
#include "master/http/call.hpp"

namespace tbhub::master {

struct Selected {
  std::vector<Source> sources;
  /// The image of the highest-numbered experiment.
  std::string image;
};

/// Reads the sources, experiments and trials that a request names, and requires at least one. Adds what the
/// user should know about the choices to `notes`.
Selected read_selection(const BoardServices& services, const Call& call, const Setting& body,
                        const BoardConfig& config, Strings& notes);

/// An empty `trial_ids` means all trials, now and later.
Source source_of(const BoardServices& services, const Call& call, const Experiment& experiment,
                 std::vector<int> trial_ids, const BoardConfig& config);

/// Checks the operator's rules, and only then asks agents where the board's paths are.
LocatedPaths locate_allowed(const BoardServices& services, const Call& call, const Board& board);

/// Describes the sources for the audit trail.
std::string uris_of(const std::vector<Source>& sources);

}  // namespace tbhub::master
