#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/board.hpp"

/// Reads and edits a board's list of sources. Every function here throws an `Error` that names the fault.
namespace tbhub::master {

/// Reads a URI, or a map that has one.
Source read_source(const Setting& item);

/// A source without a name gets one from `add_sources`.
std::vector<Source> read_sources(const Setting& list);
/// Adds the `include` and `exclude` of a request or a source.
void read_patterns(const Setting& holder, Source& source);

/// Replaces a source that is there already, so that its name or patterns can be changed; an experiment's
/// trials add up. Then names the unnamed sources: a lone source gets no name, and any other the shortest
/// unique ending of its URI.
std::vector<Source> add_sources(std::vector<Source> sources, std::vector<Source> added);
/// Each reference is a name, a URI or an experiment's ID.
std::vector<Source> remove_sources(std::vector<Source> sources, const Strings& references);

}  // namespace tbhub::master
