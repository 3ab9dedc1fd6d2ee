#include "common/base/check.hpp"

#include <cstdlib>
#include <filesystem>

#include "common/base/log.hpp"

namespace tbhub {

void fail_check(const char* condition, std::source_location where) {
  log::error("this is a bug in tbhub: CHECK({}) failed at {}:{}", condition,
             std::filesystem::path(where.file_name()).filename().string(), where.line());
  std::abort();
}

}  // namespace tbhub
