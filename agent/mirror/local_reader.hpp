#pragma once

#include "agent/mirror/source_reader.hpp"
#include "agent/paths/rules.hpp"

namespace tbhub::agent {

std::unique_ptr<SourceReader> make_local_reader(std::string folder, PathRules rules);

}  // namespace tbhub::agent
