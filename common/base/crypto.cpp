#include "common/base/crypto.hpp"

#include <sodium.h>
#include <boost/uuid/random_generator.hpp>
#include <boost/uuid/string_generator.hpp>
#include <boost/uuid/uuid_io.hpp>

#include <algorithm>
#include <array>
#include <span>

#include "common/base/error.hpp"

namespace tbhub {
namespace {

// OWASP's recommended minimum for Argon2id.
constexpr unsigned kPasswordPasses = 2;
constexpr std::size_t kPasswordMemoryBytes = std::size_t{19} * 1024 * 1024;

void initialise() {
  static const int result = sodium_init();
  if (result < 0) throw Error(Code::Internal, "libsodium could not start");
}

const unsigned char* bytes_of(std::string_view text) {
  return reinterpret_cast<const unsigned char*>(text.data());
}

std::string hex_of(std::span<const unsigned char> bytes) {
  std::string text(bytes.size() * 2, '\0');
  sodium_bin2hex(text.data(), text.size() + 1, bytes.data(), bytes.size());
  return text;
}

std::string base64_as(std::string_view bytes, int variant) {
  std::string text(sodium_base64_encoded_len(bytes.size(), variant), '\0');
  sodium_bin2base64(text.data(), text.size(), bytes_of(bytes), bytes.size(), variant);
  text.pop_back();
  return text;
}

}  // namespace

std::string random_secret() {
  initialise();
  std::array<unsigned char, 32> bytes{};
  randombytes_buf(bytes.data(), bytes.size());
  return hex_of(bytes);
}

std::string random_uuid() { return to_string(boost::uuids::random_generator()()); }

std::string uuid_from_digest(std::string_view digits) {
  // The two 8s are the version, which says "custom", and the variant. Stored IDs depend on this layout.
  return to_string(boost::uuids::string_generator()(
      fmt::format("{}8{}8{}", digits.substr(0, 12), digits.substr(12, 3), digits.substr(15, 15))));
}

bool looks_like_uuid(std::string_view text) {
  constexpr std::size_t kLength = 36;
  return text.size() == kLength && std::ranges::count(text, '-') == 4 &&
         text.find_first_not_of("0123456789abcdefABCDEF-") == std::string_view::npos;
}

std::uint32_t random_below(std::uint32_t bound) {
  initialise();
  return randombytes_uniform(bound);
}

std::string digest(std::string_view text) {
  initialise();
  std::array<unsigned char, crypto_generichash_BYTES> hash{};
  crypto_generichash(hash.data(), hash.size(), bytes_of(text), text.size(), nullptr, 0);
  return hex_of(hash);
}

std::string hmac(std::string_view key, std::string_view text) {
  initialise();
  crypto_auth_hmacsha256_state state{};
  std::array<unsigned char, crypto_auth_hmacsha256_BYTES> code{};
  crypto_auth_hmacsha256_init(&state, bytes_of(key), key.size());
  crypto_auth_hmacsha256_update(&state, bytes_of(text), text.size());
  crypto_auth_hmacsha256_final(&state, code.data());
  return hex_of(code);
}

std::string base64(std::string_view bytes) { return base64_as(bytes, sodium_base64_VARIANT_ORIGINAL); }

std::string from_base64(std::string_view text) {
  std::string bytes(text.size(), '\0');
  std::size_t size = 0;
  if (sodium_base642bin(reinterpret_cast<unsigned char*>(bytes.data()), bytes.size(), text.data(),
                        text.size(), nullptr, &size, nullptr, sodium_base64_VARIANT_ORIGINAL) != 0)
    throw Error(Code::InvalidArgument, "expected base64");
  bytes.resize(size);
  return bytes;
}

std::string base64_url(std::string_view bytes) {
  return base64_as(bytes, sodium_base64_VARIANT_URLSAFE_NO_PADDING);
}

std::string sha256(std::string_view text) {
  initialise();
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), bytes_of(text), text.size());
  return {hash.begin(), hash.end()};
}

std::string sha512_hex(std::string_view text) {
  initialise();
  std::array<unsigned char, crypto_hash_sha512_BYTES> hash{};
  crypto_hash_sha512(hash.data(), bytes_of(text), text.size());
  return hex_of(hash);
}

std::string hex(std::string_view bytes) { return hex_of({bytes_of(bytes), bytes.size()}); }

bool secrets_equal(std::string_view a, std::string_view b) {
  return !a.empty() && a.size() == b.size() && sodium_memcmp(a.data(), b.data(), a.size()) == 0;
}

std::string hash_password(std::string_view password) {
  initialise();
  std::array<char, crypto_pwhash_argon2id_STRBYTES> hash{};
  if (crypto_pwhash_argon2id_str(hash.data(), password.data(), password.size(), kPasswordPasses,
                                 kPasswordMemoryBytes) != 0) {
    throw Error(Code::Internal, "there is not enough memory to hash a password");
  }
  return hash.data();
}

bool verify_password(const std::string& hash, std::string_view password) {
  initialise();
  return crypto_pwhash_str_verify(hash.c_str(), password.data(), password.size()) == 0;
}

}  // namespace tbhub
