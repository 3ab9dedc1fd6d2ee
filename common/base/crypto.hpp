#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tbhub {

/// Returns 256 random bits, in hex.
std::string random_secret();
std::string random_uuid();
/// Returns the same UUID whenever it is given the same result of `digest`.
std::string uuid_from_digest(std::string_view digits);
/// Tells a whole ID from a name or a prefix, by the text's length and dashes.
bool looks_like_uuid(std::string_view text);
std::uint32_t random_below(std::uint32_t bound);

/// BLAKE2b-256 in hex: the stored form of tokens and keys, which are too random to need a slow hash.
std::string digest(std::string_view text);
std::string sha512_hex(std::string_view text);
/// Returns the hash's bytes, not hex.
std::string sha256(std::string_view text);
/// HMAC-SHA-256, in hex.
std::string hmac(std::string_view key, std::string_view text);
std::string hex(std::string_view bytes);
std::string base64(std::string_view bytes);
/// Throws `Error` unless the text is base64.
std::string from_base64(std::string_view text);
/// Encodes with the alphabet for URLs, and without padding.
std::string base64_url(std::string_view bytes);
/// Compares in a time that does not depend on where the two differ.
bool secrets_equal(std::string_view a, std::string_view b);

/// Passwords are hashed with Argon2id. Both calls take tens of milliseconds, so keep them off I/O threads.
std::string hash_password(std::string_view password);
bool verify_password(const std::string& hash, std::string_view password);

}  // namespace tbhub
