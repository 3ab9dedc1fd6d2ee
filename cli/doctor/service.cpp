#include "cli/doctor/service.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <nlohmann/json.hpp>

#include "agent/sync/paths/identity.hpp"
#include "common/base/paths.hpp"
#include "common/base/process.hpp"
#include "common/base/setting.hpp"

namespace tbhub::cli {
namespace {

constexpr const char* kServiceUser = "tbhub";

std::vector<Path> files_named_in(const Path& config_file) {
  std::vector<Path> files{config_file};
  const Json values = Setting::from_yaml_file(config_file).to_json().flatten();
  for (auto value = values.begin(); value != values.end(); ++value) {
    // The config's reader takes a key in any case, and with or without its separators.
    std::string key = lower(value.key());
    std::erase_if(key, [](char c) { return c == '_' || c == '-'; });
    const bool is_file =
        key.ends_with("file") || key.starts_with("/security/tls/") || key == "/db/sslrootcert";
    if (is_file && value->is_string()) files.push_back(config_file.parent_path() / value->get<std::string>());
  }
  // A missing file is another check's to report, and some values, such as libpq's `system`, name no file.
  std::erase_if(files, [](const Path& file) { return !exists(file); });
  return files;
}

void require_readable(const Path& file, const agent::Identity& user) {
  // The unit's ProtectHome and PrivateTmp hide these.
  if (is_within_any(canonical(file).string(), {"/home", "/root", "/run/user", "/tmp", "/var/tmp"}))
    throw Error(Code::PermissionDenied, "{} lies in a folder that is hidden from the service", file.string());
  const agent::ActingAs acting(user);
  if (!Fd(open(file.c_str(), O_RDONLY | O_CLOEXEC)))
    throw Error(Code::PermissionDenied, "the user {} cannot read {}", kServiceUser, file.string());
}

}  // namespace

void load_service_variables(const Path& config_file) {
  const Path file = Path(config_file).replace_extension(".env");
  if ((config_file != kPackagedMasterConfig && config_file != kPackagedAgentConfig) ||
      access(file.c_str(), R_OK) != 0)
    return;
  const std::string text = read_file(file);
  for (const std::string_view line : split(text, '\n')) {
    if (!contains(line, '=') || trim(line).starts_with('#')) continue;
    std::string_view value = trim(line.substr(line.find('=') + 1));
    if (value.size() > 1 && value.front() == value.back() && (value.front() == '"' || value.front() == '\''))
      value = value.substr(1, value.size() - 2);
    // NOLINTNEXTLINE(concurrency-mt-unsafe): no other thread runs yet
    setenv(std::string(trim(line.substr(0, line.find('=')))).c_str(), std::string(value).c_str(), 1);
  }
}

void check_masters_files(Findings& findings, const Path& config_file) {
  if (config_file != kPackagedMasterConfig || geteuid() != 0 || !find_account(kServiceUser)) return;
  findings.check("master's files", "Put the file in /etc/tbhub, with the group tbhub and the mode 640.",
                 [&config_file] {
                   const agent::Identity user = agent::identity_of({.user = kServiceUser}).value();
                   for (const Path& file : files_named_in(config_file)) require_readable(file, user);
                   return "the service can read them";
                 });
}

}  // namespace tbhub::cli
