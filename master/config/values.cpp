#include "master/config/values.hpp"

#include <nlohmann/json.hpp>

#include <limits>

#include "common/base/paths.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxImageBytes = 400;
constexpr std::size_t kMaxEnvironmentBytes = 32 * kKiB;
constexpr std::size_t kMaxMounts = 64;
constexpr std::size_t kMaxObjectBytes = 64 * kKiB;
constexpr std::size_t kMaxLabels = 100;

/// Determined lets a value differ by device, and a board has no GPU.
Setting for_cpu(const Setting& setting) {
  if (!setting.is_map()) return setting;
  setting.allow_keys({"cpu", "cuda", "rocm", "gpu"});
  return setting["cpu"];
}

}  // namespace

std::string read_image(const Setting& image, std::string_view fallback) {
  std::string name = for_cpu(image).text(fallback);
  if (name.size() > kMaxImageBytes || name.find("..") != std::string::npos ||
      lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-/:@") != std::string::npos) {
    image.fail(fmt::format("{} is not an image name such as example.org/team/image:tag", quote(name)));
  }
  return name;
}

protocol::RegistryLogin read_registry_login(const Setting& section, std::string_view image,
                                            bool is_operators) {
  if (!section.present()) return {};
  std::vector<std::string_view> keys{"serveraddress", "username", "password", "auth", "identitytoken"};
  if (is_operators) keys.emplace_back("password_file");
  section.allow_keys(keys, {"email", "registrytoken"});
  const std::string address = section["serveraddress"].text();
  if (address.empty() && (image.empty() || image == protocol::kDefaultImage))
    section.fail("give the registry's serveraddress, or an image beside it");
  protocol::RegistryLogin login{
      address.empty() ? protocol::registry_of_image(image) : protocol::registry_of_address(address),
      section["username"].text(), is_operators ? section.secret("password") : section["password"].text(),
      section["identitytoken"].text()};
  protocol::decode_auth(section["auth"].text(), login);
  if (login.identity_token.empty() && (login.username.empty() || login.password.empty()))
    section.fail("give username and password, or identitytoken");
  return login;
}

Json registry_login_object(const protocol::RegistryLogin& login) {
  if (login.registry.empty()) return nullptr;
  return {{"serveraddress", login.registry}, {"username", login.username}, {"password", kRedacted}};
}

Strings read_environment(const Setting& list) {
  Strings variables;
  for (const Setting& item : for_cpu(list).items()) {
    const std::string& variable = variables.emplace_back(item.text());
    // The value is not repeated: it may be a secret.
    if (variable.starts_with('=') || variable.find('=') == std::string::npos)
      item.fail("expected NAME=value");
  }
  if (join(variables, " ").size() > kMaxEnvironmentBytes)
    list.fail(fmt::format("keep them under {}", format_size(kMaxEnvironmentBytes)));
  return variables;
}

std::vector<protocol::Mount> read_mounts(const Setting& list) {
  std::vector<protocol::Mount> mounts;
  for (const Setting& item : list.items()) {
    if (mounts.size() == kMaxMounts) list.fail(fmt::format("give up to {}", kMaxMounts));
    item.allow_keys({"host_path", "container_path", "read_only"}, {"propagation"});
    std::ignore = item["host_path"].required_text();
    const std::string target = item["container_path"].required_text();
    // A relative path is in the working directory.
    const protocol::Mount mount{
        .host_path = item["host_path"].absolute_paths().front(),
        .container_path = normal_path(target.starts_with('/') ? target : "/tmp/" + target),
        .read_only = item["read_only"].boolean(false)};
    if (contains(Strings{"/", "/tmp"}, mount.container_path) ||
        is_within_any(mount.container_path, {"/tbhub", "/proc", "/sys", "/dev"})) {
      item["container_path"].fail(
          fmt::format("the board needs {} itself; choose another", quote(mount.container_path)));
    }
    if (std::ranges::count(mounts, mount.container_path, &protocol::Mount::container_path) > 0) {
      item["container_path"].fail("two mounts have this path; keep one");
    }
    mounts.push_back(mount);
  }
  return mounts;
}

protocol::UnixAccount read_account(const Setting& map, const std::string& prefix) {
  const int most = std::numeric_limits<int>::max();
  protocol::UnixAccount account{map[prefix + "user"].text(), map[prefix + "group"].text(),
                                map[prefix + "uid"].integer(-1, 0, most),
                                map[prefix + "gid"].integer(-1, 0, most)};
  if (!account.user.empty() && !is_valid_user_name(account.user))
    map[prefix + "user"].fail("expected a Unix account's name");
  if (!account.group.empty() && account.gid < 0) map[prefix + "group"].fail("give its number too");
  if (account.empty() && account.gid >= 0) map.fail("name the account, or give its number");
  return account;
}

Strings redacted(Strings variables) {
  for (std::string& variable : variables) {
    const std::size_t equals = variable.find('=');
    const std::string name = upper(variable.substr(0, equals));
    const auto named = [&name](std::string_view word) { return name.find(word) != std::string::npos; };
    const bool has_login = variable.find('@', variable.find("://")) != std::string::npos;
    if (has_login ||
        std::ranges::any_of(Strings{"KEY", "SECRET", "TOKEN", "PASS", "PWD", "CRED", "AUTH", "CONNECTION"},
                            named)) {
      variable.replace(equals + 1, std::string::npos, kRedacted);
    }
  }
  return variables;
}

std::string read_display_name(const Setting& setting) {
  std::string name = setting.text();
  if (name.size() > kMaxNameBytes) setting.fail(fmt::format("keep it under {} bytes", kMaxNameBytes));
  return name;
}

Strings read_labels(const Setting& list) {
  Strings labels;
  for (const Setting& item : list.items()) {
    if (labels.size() == kMaxLabels) list.fail(fmt::format("give up to {} labels", kMaxLabels));
    labels.push_back(read_display_name(item));
  }
  return labels;
}

Json read_object(const Setting& setting) {
  if (setting.present() && !setting.is_map()) setting.fail("expected a map");
  Json object = setting.present() ? setting.to_json() : Json::object();
  if (dump_json(object).size() > kMaxObjectBytes)
    setting.fail(fmt::format("keep it under {}", format_size(kMaxObjectBytes)));
  return object;
}

Quota read_quota(const Setting& boards, const Setting& memory) {
  Quota quota;
  if (boards.present()) quota.boards = boards.integer(0, 0, 1000000);
  if (memory.present()) quota.memory = memory.size(0, 0);
  if (quota.memory > 0 && quota.memory < kMiB)
    memory.fail(fmt::format("{} would let nothing run; give a unit, as in 32G", format_size(*quota.memory)));
  return quota;
}

}  // namespace tbhub::master
