#pragma once

#include "master/core/model/user.hpp"

namespace tbhub::master {

/// Returns the lower-case domain, or an empty text if the name is no email address.
std::string domain_of_address(std::string_view name);

/// Whether this is the domain of the first user who was named by an address, or there is no such user yet.
bool is_first_domain(const Organisation& organisation, std::string_view domain);

/// Returns a free short name for a new user who is named by an email address, and otherwise an empty text.
/// Only an address that `is_at_home` gets its bare first part, because that opens the folder and the Unix
/// account of that name.
std::string choose_short_name(const Organisation& organisation, std::string_view name, bool is_at_home);

}  // namespace tbhub::master
