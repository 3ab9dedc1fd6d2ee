#include "agent/drivers/kubernetes/credentials.hpp"

#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::agent::kubernetes {
namespace {

constexpr Duration kProgramLimit = 60s;
constexpr Duration kRenewalMargin = 30s;
constexpr int kHttpsPort = 443;

ApiCredentials::Access in_cluster() {
  const Path folder = "/var/run/secrets/kubernetes.io/serviceaccount";
  const std::string host = environment("KUBERNETES_SERVICE_HOST");
  if (host.empty() || !exists(folder / "token"))
    throw Error(Code::FailedPrecondition, "this is no pod with a service account; set kubernetes.kubeconfig");
  const auto port =
      static_cast<int>(parse_integer(environment("KUBERNETES_SERVICE_PORT")).value_or(kHttpsPort));
  return {.server = {.host = host, .port = port, .tls = true, .trust = {.ca_file = folder / "ca.crt"}},
          .token = read_secret_file(folder / "token"),
          .name_space = read_secret_file(folder / "namespace")};
}

/// A kubeconfig's lists hold a name and, under `kind`, what has that name.
Setting named(const Setting& document, const std::string& kind, const std::string& name) {
  for (const Setting& item : document[kind + "s"].items()) {
    if (item["name"].text() == name) return item[kind];
  }
  document[kind + "s"].fail(fmt::format("none has the name {}", quote(name)));
}

}  // namespace

ApiCredentials::ApiCredentials(const KubernetesSettings& settings, Path scratch)
    : kubeconfig_(settings.kubeconfig), context_(settings.context), scratch_(std::move(scratch)) {}

ApiCredentials::Access ApiCredentials::current() {
  const Lock lock(mutex_);
  return kubeconfig_.empty() ? in_cluster() : from_kubeconfig();
}

void ApiCredentials::forget_token() {
  const Lock lock(mutex_);
  made_token_.clear();
}

ApiCredentials::Access ApiCredentials::from_kubeconfig() {
  const Setting document = Setting::from_yaml_file(kubeconfig_);
  const Setting context =
      named(document, "context", context_.empty() ? document["current-context"].required_text() : context_);
  const Setting cluster = named(document, "cluster", context["cluster"].required_text());
  const Setting user = named(document, "user", context["user"].required_text());
  if (user["auth-provider"].present())
    user["auth-provider"].fail("use a token, a client certificate or exec in its place");
  http::Url url = http::parse_url(cluster["server"].required_text());
  while (url.target.ends_with('/')) url.target.pop_back();
  url.address.trust = {.ca_file = file_in(cluster, "certificate-authority"),
                       .server_name = cluster["tls-server-name"].text(),
                       .skip_verify = cluster["insecure-skip-tls-verify"].boolean(false),
                       .client_cert_file = file_in(user, "client-certificate"),
                       .client_key_file = file_in(user, "client-key")};
  Access access{url.address, url.target, user["token"].text(), context["namespace"].text("default")};
  if (user["tokenFile"].present()) access.token = read_secret_file(user["tokenFile"].file());
  if (user["exec"].present()) access.token = token_from(user["exec"]);
  return access;
}

std::string ApiCredentials::file_in(const Setting& section, const std::string& key) const {
  std::string data = section[key + "-data"].text();
  if (data.empty()) return section[key].file();
  std::erase_if(data, [](unsigned char c) { return std::isspace(c) != 0; });
  const std::string content = from_base64(data);
  const Path file = scratch_ / key;
  make_private_directory(scratch_);
  if (!exists(file) || read_file(file) != content) replace_file(file, content, Durability::Cached);
  return file;
}

std::string ApiCredentials::token_from(const Setting& exec) {
  if (!made_token_.empty() && system_time() < made_token_expiry_) return made_token_;
  const std::string name = exec["command"].required_text();
  const Path program = find_program(contains(name, '/') ? exec["command"].file().string() : name);
  if (program.empty()) exec["command"].fail("there is no such program");
  Strings variables = whole_environment();
  for (const Setting& variable : exec["env"].items())
    variables.insert(variables.begin(), variable["name"].required_text() + "=" + variable["value"].text());
  const Json question{{"apiVersion", exec["apiVersion"].text()},
                      {"kind", "ExecCredential"},
                      {"spec", {{"interactive", false}}}};
  variables.push_back("KUBERNETES_EXEC_INFO=" + dump_json(question));
  Command command{.arguments = exec["args"].texts(), .environment = variables};
  command.arguments.insert(command.arguments.begin(), program);
  const Json answer = Json::parse(output_of(command, kProgramLimit), nullptr, false);
  made_token_ = answer.is_object() ? answer.value("/status/token"_json_pointer, "") : "";
  if (made_token_.empty()) exec["command"].fail("it printed no ExecCredential with a token");
  const std::optional<Time> expiry = parse_time(answer.value("/status/expirationTimestamp"_json_pointer, ""));
  made_token_expiry_ = expiry ? *expiry - kRenewalMargin : Time::max();
  return made_token_;
}

}  // namespace tbhub::agent::kubernetes
