#pragma once

// Private to this library: OpenSSL's objects, with owners.

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>
#include <string>
#include <string_view>

namespace tbhub::http {

template <class Object>
using Owned = std::unique_ptr<Object, void (*)(Object*)>;

inline Owned<BIO> reader_of(std::string_view text) {
  return {BIO_new_mem_buf(text.data(), static_cast<int>(text.size())), BIO_vfree};
}

/// Returns null if no certificate follows.
inline Owned<X509> next_certificate(const Owned<BIO>& reader) {
  return {PEM_read_bio_X509(reader.get(), nullptr, nullptr, nullptr), X509_free};
}

std::string fingerprint_of(const X509* certificate);
bool is_cluster_authority(const X509* certificate);

}  // namespace tbhub::http
