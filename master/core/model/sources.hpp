#pragma once

#include "common/base/setting.hpp"
#include "master/core/model/board.hpp"

/// Reads and edits a board's list of sources. Every function here throws an `Error` that names the fault.
namespace tbhub::master {

constexpr std::size_t kMaxSources = 256;

/// An absolute path or a store's URI, in its normal form.
std::string read_uri(const Setting& setting);
/// The same for text that was put together from `origin`.
std::string normal_uri(std::string uri, const Setting& origin);

/// Empty if it is no store's.
std::string normal_scheme(std::string_view scheme);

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
