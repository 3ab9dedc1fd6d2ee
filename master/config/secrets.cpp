#include "master/config/secrets.hpp"

#include "common/base/log.hpp"

namespace tbhub::master {

std::string secret_or_generated(const std::string& configured, const Path& file, std::string_view key) {
  if (!configured.empty()) return configured;
  make_private_directory(file.parent_path());
  log::info("security.{} is not set, so the one in {} is used", key, file.string());
  return read_or_create_secret(file);
}

}  // namespace tbhub::master
