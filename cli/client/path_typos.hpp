#pragma once

#include "cli/client/client.hpp"

namespace tbhub::cli {

/// A folder that does not exist may be one that training has yet to make, or a mistake. This returns what is
/// wrong and what was probably meant if `place` looks like a mistake, and otherwise nothing.
std::optional<std::string> explain_typo(const Client& client, const std::string& place);

}  // namespace tbhub::cli
