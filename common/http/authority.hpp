#pragma once

#include "common/base/text.hpp"
#include "common/base/time.hpp"

/// Makes certificates. A pair is PEM text: a certificate, any others of its chain, and its key.
namespace tbhub::http {

/// Makes a pair for a server that its clients know by its fingerprint.
std::string self_signed_pair();
/// Makes a self-signed pair that is always the same for the same secret.
std::string derived_pair(std::string_view secret);

/// Makes the pair of a new cluster's own authority.
std::string authority_pair();
/// Makes a server's pair for these host names and IP addresses. Without `until`, it lasts as long as the
/// authority.
std::string issue_pair(std::string_view authority, const Strings& names, Time from = {},
                       std::optional<Time> until = std::nullopt);

/// Returns only the first certificate in the text, or nothing unless that is a cluster's own authority.
std::string authority_in(std::string_view pem);
/// The SHA-256 of the first certificate in the text, in hex.
std::string fingerprint_in(std::string_view pem);

}  // namespace tbhub::http
