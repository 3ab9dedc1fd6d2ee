#include "agent/drivers/docker/logins.hpp"

#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/json.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kHelperTimeout = 60s;
/// A helper gives this as the user's name when its secret is an identity token.
constexpr std::string_view kTokenUser = "<token>";

/// Docker's config names a registry by its host or by a URL.
Json entry_for(const Json& config, const char* section, const std::string& registry) {
  const Json entries = config.value(section, Json::object());
  for (auto entry = entries.begin(); entries.is_object() && entry != entries.end(); ++entry) {
    if (protocol::registry_of_address(entry.key()) == registry) return *entry;
  }
  return nullptr;
}

protocol::RegistryLogin ask_helper(const std::string& helper, const std::string& registry) {
  const Path program = find_program("docker-credential-" + helper);
  if (program.empty()) throw Error(Code::NotFound, "the agent's PATH has no docker-credential-{}", helper);
  const Fd question = memory_file(registry == protocol::kDockerHub ? protocol::kDockerHubKey : registry);
  std::string printed;
  try {
    printed = output_of({.arguments = {program, "get"}, .input = question.get()}, kHelperTimeout);
  } catch (const Error& error) {
    if (std::string_view(error.what()).ends_with("credentials not found in native keychain")) return {};
    throw;
  }
  // The parser's own message would quote the secret.
  const Json answer = Json::parse(printed, nullptr, false);
  if (!answer.is_object()) throw Error(Code::FailedPrecondition, "{} printed no JSON", program.string());
  if (answer.value("Username", "") == kTokenUser)
    return {.registry = registry, .identity_token = answer.value("Secret", "")};
  return {registry, answer.value("Username", ""), answer.value("Secret", "")};
}

}  // namespace

protocol::RegistryLogin saved_registry_login(const std::string& registry) {
  const Path folder = environment("DOCKER_CONFIG");
  const Path file = (folder.empty() ? home_directory() / ".docker" : folder) / "config.json";
  if (!exists(file)) return {};
  const Json config = Json::parse(read_file(file), nullptr, false);
  if (!config.is_object()) throw Error(Code::FailedPrecondition, "{} is not a JSON object", file.string());
  const Json own_helper = entry_for(config, "credHelpers", registry);
  const std::string helper =
      own_helper.is_string() ? own_helper.get<std::string>() : config.value("credsStore", "");
  if (!helper.empty()) return ask_helper(helper, registry);
  const Json saved = entry_for(config, "auths", registry);
  if (!saved.is_object()) return {};
  protocol::RegistryLogin login{registry, saved.value("username", ""), saved.value("password", ""),
                                saved.value("identitytoken", "")};
  protocol::decode_auth(saved.value("auth", ""), login);
  return login;
}

}  // namespace tbhub::agent
