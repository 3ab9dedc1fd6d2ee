#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/board.hpp"

/// Reads and edits a board's list of sources. Every function here throws an `Error` that names the fault.
namespace tbhub::master {

/// Those without a name get one from `add_sources`.
std::vector<Source> read_sources(const Setting& list);
/// Adds the `include` and `exclude` of a request or a source.
void read_patterns(const Setting& holder, Source& source);

/// One that is there already is replaced, so that its name or patterns can be changed; of an
/// experiment, the trials add up. Then gives unnamed sources their names: none for a lone one, else
/// the shortest ending that is unique.
std::vector<Source> add_sources(std::vector<Source> sources, std::vector<Source> added);
/// Each reference is a name, a URI or an experiment's ID.
std::vector<Source> remove_sources(std::vector<Source> sources, const Strings& references);

}  // namespace tbhub::master
