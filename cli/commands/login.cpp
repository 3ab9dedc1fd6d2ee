#include <nlohmann/json.hpp>

#include "cli/client/terminal.hpp"
#include "cli/commands/commands.hpp"

namespace tbhub::cli {

void log_in(const ClientOptions& options, const std::string& user) {
  const Client client(options);

  const std::string password = ask(fmt::format("Password for {} at {}: ", user, client.url()), true);
  const Json reply = client.post("/auth/login", {{"username", user}, {"password", password}});
  make_private_directory(saved_login_file().parent_path());
  save_login(saved_login_file(), {client.url(), reply.at("token")});
  options.json ? print_json(reply) : print(fmt::format("Logged in to {} as {}", client.url(), user));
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
