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
  made_ = {};
}

ApiCredentials::Access ApiCredentials::from_kubeconfig() {
  const Setting document = Setting::from_yaml_file(kubeconfig_);
  const Setting context =
      named(document, "context", context_.empty() ? document["current-context"].required_text() : context_);
  const Setting cluster = named(document, "cluster", context["cluster"].required_text());
  const Setting user = named(document, "user", context["user"].required_text());
  if (user["auth-provider"].present())
    user["auth-provider"].fail("use a token, a client certificate or exec in its place");
  http::Address server = http::parse_address(cluster["server"].required_text(), kHttpsPort);
  server.trust = {.ca_file = file_in(cluster, "certificate-authority"),
                  .server_name = cluster["tls-server-name"].text(),
                  .skip_verify = cluster["insecure-skip-tls-verify"].boolean(false),
                  .client_cert_file = file_in(user, "client-certificate"),
                  .client_key_file = file_in(user, "client-key")};
  server.may_use_proxy = true;
  server.proxy_url = cluster["proxy-url"].text();
  Access access{server, user["token"].text(), context["namespace"].text("default")};
  if (user["tokenFile"].present()) access.token = read_secret_file(user["tokenFile"].file());
  if (!user["exec"].present()) return access;
  renew_with(user["exec"]);
  access.token = made_.token;
  if (!made_.cert_file.empty()) {
    access.server.trust.client_cert_file = made_.cert_file;
    access.server.trust.client_key_file = made_.key_file;
  }
  return access;
}

std::string ApiCredentials::file_in(const Setting& section, const std::string& key) const {
  std::string data = section[key + "-data"].text();
  if (data.empty()) return section[key].file();
  std::erase_if(data, [](unsigned char c) { return std::isspace(c) != 0; });
  return keep_in_file(key, from_base64(data));
}

std::string ApiCredentials::keep_in_file(const std::string& name, const std::string& content) const {
  if (content.empty()) return "";
  const Path file = scratch_ / name;
  make_private_directory(scratch_);
  if (!exists(file) || read_file(file) != content) replace_file(file, content, Durability::Cached);
  return file;
}

void ApiCredentials::renew_with(const Setting& exec) {
  if (system_time() < made_.expiry) return;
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
  const Json status = answer.is_object() ? answer.value("status", Json::object()) : Json::object();
  const std::optional<Time> expiry = parse_time(status.value("expirationTimestamp", ""));
  Made made{status.value("token", ""),
            keep_in_file("made-certificate", status.value("clientCertificateData", "")),
            keep_in_file("made-key", status.value("clientKeyData", "")),
            expiry ? *expiry - kRenewalMargin : Time::max()};
  if (made.token.empty() && made.cert_file.empty())
    exec["command"].fail("it printed no ExecCredential with a token or a certificate");
  made_ = std::move(made);
}

}  // namespace tbhub::agent::kubernetes
