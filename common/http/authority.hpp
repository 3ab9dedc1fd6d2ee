#pragma once

#include "common/base/text.hpp"
#include "common/base/time.hpp"

/// Makes certificates. A pair is PEM text: a certificate, any others of its chain, and its key.
namespace tbhub::http {

/// A pair for a server that its clients know by its fingerprint.
std::string self_signed_pair();
/// The one such pair that follows from the secret.
std::string derived_pair(std::string_view secret);

/// The pair of a new cluster's own authority.
std::string authority_pair();
/// A server's pair for these host names and IP addresses. Without an end, it lasts as long as the authority.
std::string issue_pair(std::string_view authority, const Strings& names, Time from = {},
                       std::optional<Time> until = std::nullopt);

/// The first certificate in the text, and nothing else of it. Empty unless that is a cluster's own authority.
std::string authority_in(std::string_view pem);
/// The SHA-256 of the first certificate in the text, in hex.
std::string fingerprint_in(std::string_view pem);

}  // namespace tbhub::http
