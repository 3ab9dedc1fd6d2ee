#pragma once

#include "agent/index/query/file_series.hpp"

namespace tbhub::agent::data {

/// Orders a folder's files by name, with runs of digits compared as numbers.
bool comes_before(std::string_view a, std::string_view b);

/// Gives each file, in order, to the first writer that has no concurrent file. Two files are concurrent if,
/// for some series, both their steps and their times overlap.
std::vector<std::vector<const FileSeries*>> group_by_writer(const std::vector<FileSeries>& files);

}  // namespace tbhub::agent::data
