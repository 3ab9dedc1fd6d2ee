#pragma once

#include "common/http/url.hpp"

/// The clusters' own authorities that this user has accepted, by the address of a master.
namespace tbhub::cli {

/// Returns the file of the authority that is pinned for this master, or an empty text.
std::string pinned_authority(const http::Address& master);
void pin_authority(const http::Address& master, std::string_view certificate);

/// Finds out how to reach the master safely, before any secret is sent, and returns its address. The user is
/// shown the fingerprint of an unknown authority and asked, unless `fingerprint` gives it.
http::Address establish_trust_in(http::Address master, const std::string& fingerprint);

}  // namespace tbhub::cli
