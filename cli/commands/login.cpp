#include <nlohmann/json.hpp>

#include <thread>

#include "cli/client/terminal.hpp"
#include "cli/commands/access.hpp"

namespace tbhub::cli {

namespace {

constexpr Duration kAskingInterval = 1s;

Json log_in_by_password(const Client& client, const std::string& user) {
  const std::string password = ask(fmt::format("Password for {} at {}: ", user, client.url()), true);
  return client.post("/auth/login", {{"username", user}, {"password", password}});
}

/// The master ends the wait, when the code expires.
Json log_in_by_code(const Client& client) {
  const Json begun = client.post("/auth/device", {});
  say(fmt::format("In a browser on any machine, open {}\nand enter the code {}",
                  begun.at("url").get<std::string>(), begun.at("userCode").get<std::string>()));
  while (true) {
    std::this_thread::sleep_for(kAskingInterval);
    Json reply = client.post("/auth/device/token", {{"deviceCode", begun.at("deviceCode")}});
    if (!reply.at("pending")) return reply;
  }
}

}  // namespace

void log_in(const ClientOptions& options, const std::string& user, bool by_code,
            const std::string& fingerprint) {
  Client client(options);
  client.get_to_know_masters(fingerprint);
  const bool signs_on =
      by_code || (user.empty() && !client.get("/master").value("ssoProviders", Json()).empty());
  const Json reply =
      signs_on ? log_in_by_code(client) : log_in_by_password(client, user.empty() ? "admin" : user);
  make_private_directory(saved_login_file().parent_path());
  save_login(saved_login_file(), {client.url(), reply.at("token"), client.cert_file()});
  options.json ? print_json(reply)
               : print(fmt::format("Logged in to {} as {}", client.url(),
                                   reply.at("user").at("username").get<std::string>()));
}

void log_out() {
  const std::optional<Login> saved = load_login(saved_login_file());
  if (!saved) throw Error(Code::FailedPrecondition, "there is no saved login");
  const Client client({.master = saved->url});
  std::filesystem::remove(saved_login_file());
  try {
    client.post("/auth/logout", {});
  } catch (const Error& error) {
    if (error.code() != Code::Unauthenticated) {
      throw Error(error.code(), "the login is forgotten here, but the master could not end its session: {}",
                  error.what());
    }
  }
  print("Logged out of " + saved->url);
}

}  // namespace tbhub::cli
