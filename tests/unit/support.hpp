#pragma once

#if __has_include(<catch2/catch_all.hpp>)
#include <catch2/catch_all.hpp>
#else
#include <catch2/catch.hpp>
#endif

#include "common/base/crypto.hpp"
#include "common/base/files.hpp"

namespace tbhub {

/// Matches a string, or an exception's message, that holds this text.
inline auto says(const std::string& part) {
#if __has_include(<catch2/catch_all.hpp>)
  return Catch::Matchers::ContainsSubstring(part);
#else
  return Catch::Matchers::Contains(part);
#endif
}

struct TemporaryFolder {
  TemporaryFolder() { make_private_directory(path); }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }

  Path path = canonical(std::filesystem::temp_directory_path()) / ("tbhub-test-" + random_uuid());
};

}  // namespace tbhub
