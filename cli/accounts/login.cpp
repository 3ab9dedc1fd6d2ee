// tbhub login and logout.

#include <nlohmann/json.hpp>
#include <thread>

#include "cli/accounts/commands.hpp"
#include "cli/client/client.hpp"
#include "cli/client/saved_login.hpp"
#include "cli/client/terminal.hpp"

namespace tbhub::cli {
namespace {

constexpr Duration kCodePollInterval = 1s;

Json log_in_by_password(const Client& client, const std::string& user) {
  const std::string password = ask(fmt::format("Password for {} at {}: ", user, client.url()), true);
  try {
    return client.post("/auth/login", {{"username", user}, {"password", password}});
  } catch (const Error& error) {
    if (error.code() != Code::Unauthenticated) throw;
    throw Error(error.code(), "{} for the user {}; check the password, or name another user with --user",
                error.what(), quote(user));
  }
}

/// Polls until the user has entered the code. The master ends the wait with an error when the code expires.
Json log_in_by_code(const Client& client) {
  const Json begun = client.post("/auth/device", {});
  say(fmt::format("In a browser on any machine, open {}\nand enter the code {}",
                  begun.at("url").get<std::string>(), begun.at("userCode").get<std::string>()));
  while (true) {
    std::this_thread::sleep_for(kCodePollInterval);
    Json reply = client.post("/auth/device/token", {{"deviceCode", begun.at("deviceCode")}});
    if (!reply.at("pending")) return reply;
  }
}

/// A script that names no user means admin.
std::string ask_for_user(const Client& client) {
  if (!is_interactive()) return "admin";
  std::string user(trim(ask(fmt::format("User name at {}: ", client.url()), false)));
  if (user.empty()) throw Error(Code::InvalidArgument, "give your user name; a new cluster has only admin");
  return user;
}

/// Without a user, logs in by a code if the master has single sign-on.
void log_in(const ClientOptions& options, const std::string& user, bool by_code,
            const std::string& fingerprint) {
  Client client(options);
  client.establish_trust(fingerprint);
  const bool signs_on =
      by_code || (user.empty() && !client.get("/master").value("ssoProviders", Json()).empty());
  const Json reply = signs_on ? log_in_by_code(client)
                              : log_in_by_password(client, user.empty() ? ask_for_user(client) : user);
  make_private_directory(saved_login_file().parent_path());
  save_login(saved_login_file(), {client.url(), reply.at("token"), client.cert_file()});
  options.json ? print_json(reply)
               : print(fmt::format("Logged in to {} as {}", client.url(),
                                   reply.at("user").at("username").get<std::string>()));
}

void declare_log_in(Subcommand& program) {
  Subcommand command = program.add_client_command("login", "Log in to a master, and use it from now on");
  ClientOptions& client = command.client_options();
  auto& user = command.variable<std::string>();
  auto& by_code = command.variable<bool>();
  auto& fingerprint = command.variable<std::string>();
  command.option("url", client.master, "The master's address, or several with commas").value_name("URL");
  command.option("-u,--user", user, "Log in with this user's password").value_name("NAME");
  command.flag("--sso", by_code, "Log in by a link and a code, in a browser on any machine")
      .excludes("--user");
  command.option("--cert", client.cert_file, "A certificate to trust for this master, from now on")
      .value_name("FILE")
      .existing_file();
  command
      .option("--fingerprint", fingerprint,
              "Trust the cluster's own authority without asking, if it has this one")
      .value_name("HEX")
      .excludes("--cert");
  command.footer(
      "With neither --user nor --sso, it uses single sign-on if the master has that, and otherwise asks\n"
      "who you are. Without a terminal, it logs in as admin, and reads the password from standard input.");
  command.on_run([&](const ClientOptions& options) { log_in(options, user, by_code, fingerprint); });
}

void show_login(const ClientOptions& options) {
  const Client client(options);
  const Json reply = client.get("/me");
  options.json ? print_json(reply)
               : print(fmt::format("{} at {}", text_of(reply.at("user").at("username")), client.url()));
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

}  // namespace

void add_login_commands(Subcommand& program) {
  declare_log_in(program);
  program.add_client_command("whoami", "Print who you are logged in as, and where").on_run(show_login);
  program.add_command("logout", "End the saved login").on_run([](const ClientOptions& /*options*/) {
    log_out();
  });
}

}  // namespace tbhub::cli
