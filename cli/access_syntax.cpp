#include "cli/commands/access.hpp"
#include "cli/syntax.hpp"

namespace tbhub::cli {
namespace {

class AccessSyntax : Syntax {
 public:
  AccessSyntax(CLI::App& app, ClientOptions& client) : Syntax(app, client) {
    add_share();
    add_login();
    add_token();
    add_user();
    add_workspace();
    add_quota();
    add_audit();
  }

 private:
  void add_share() {
    CLI::App& share =
        *app_.add_subcommand("share",
                             "Print a link that lets anybody view a board, or list and revoke such links")
             ->footer("");
    add_client_options(share);
    share.callback([this, &share] {
      if (!share.get_subcommands().empty()) return;
      if (name_.empty()) throw CLI::RequiredError("board");
      create_share(client_, name_, secret_);
    });
    share.add_option("board", name_, kBoardHelp);
    share.add_option("--for", secret_.lifespan, "How long it works; 7d unless given")->type_name("TIME");
    share.add_option("--name", secret_.description, "Whom or what it is for");
    add_client_command(share, "list", "List a board's share links", [this] { list_shares(client_, name_); })
        .add_option("board", name_, kBoardHelp)
        ->required();
    CLI::App& revoke = add_client_command(share, "revoke", "End a share link",
                                          [this] { revoke_share(client_, name_, id_); });
    revoke.add_option("board", name_, kBoardHelp)->required();
    revoke.add_option("id", id_, "The link's ID, as `tbhub share list` shows it")->required();
  }

  void add_login() {
    CLI::App& login = add_client_command(app_, "login", "Log in to a master, and use it from now on",
                                         [this] { log_in(client_, name_, by_code_, fingerprint_); });
    login.add_option("url", client_.master, "The master's address, or several with commas")->type_name("URL");
    login.add_option("-u,--user", name_, "Log in with this user's password")->type_name("NAME");
    login.add_flag("--sso", by_code_, "Log in by a link and a code, in a browser on any machine")
        ->excludes("--user");
    login.add_option("--cert", client_.cert_file, "A certificate to trust for this master, from now on")
        ->type_name("FILE")
        ->check(CLI::ExistingFile);
    login
        .add_option("--fingerprint", fingerprint_,
                    "Trust the cluster's own authority without asking, if it has this one")
        ->type_name("HEX")
        ->excludes("--cert");
    login.footer(
        "With neither --user nor --sso, it uses single sign-on if the master has that, and otherwise admin.\n"
        "A password is asked for, or read from standard input.");
    app_.add_subcommand("logout", "End the saved login")->footer("")->callback([] { log_out(); });
  }

  void add_token() {
    CLI::App& group = add_group("token", "Make, list and revoke API tokens");
    CLI::App& create =
        add_client_command(group, "create", "Print a new token", [this] { create_token(client_, secret_); });
    create.add_option("name", secret_.description, "What it is for")->required();
    create.add_option("--for", secret_.lifespan, "How long it works; 30d unless given")->type_name("TIME");
    create.add_option("-u,--user", secret_.user, "For another user (admins)")->type_name("NAME");
    add_client_command(group, "list", "List your tokens", [this] {
      list_tokens(client_, everyones_);
    }).add_flag("-a,--all", everyones_, "List every user's (admins)");
    add_client_command(group, "revoke", "End a token", [this] { revoke_token(client_, id_); })
        .add_option("id", id_, "The token's ID, as `tbhub token list` shows it")
        ->check(CLI::Number)
        ->required();
  }

  void add_user_options(CLI::App& command) {
    command.add_option("name", user_.name, "The user's name")->required();
    command.add_option("--display-name", user_.display_name, "The person's own name");
    command.add_flag_callback("--admin", [this] { user_.admin = true; }, "May see and do everything");
    command.add_flag("--sso", user_.sso, "Uses single sign-on under this name, and has no password");
    command
        .add_option("--unix-account", user_.unix_account, "Read their paths as this account of the agents")
        ->type_name("NAME|UID:GID");
  }

  void add_user() {
    CLI::App& group = add_group("user", "Manage users and passwords");
    add_client_command(group, "list", "List the users", [this] { list_users(client_); });
    add_user_options(add_client_command(group, "create",
                                        "Add a user; the password is asked for, or read from standard input",
                                        [this] { create_user(client_, user_); }));
    CLI::App& edit =
        add_client_command(group, "edit", "Change a user", [this] { edit_user(client_, user_); });
    add_user_options(edit);
    edit.add_option("--rename", user_.new_name, "Another name")->type_name("NAME");
    edit.add_flag_callback(
            "--no-admin", [this] { user_.admin = false; }, "No longer an admin")
        ->excludes("--admin");
    edit.add_flag_callback(
            "--no-unix-account", [this] { user_.unix_account = ""; }, "No longer linked to one")
        ->excludes("--unix-account");
    for (const bool active : {false, true}) {
      add_client_command(group, active ? "activate" : "deactivate",
                         active
                             ? "Let a user in again"
                             : "Lock a user out, end their tokens and links, and put their boards to sleep",
                         [this, active] { edit_user(client_, {.name = name_, .active = active}); })
          .add_option("name", name_, "The user's name")
          ->required();
    }
    add_client_command(group, "change-password",
                       "Set a password; it is asked for, or read from standard input",
                       [this] { change_password(client_, name_); })
        .add_option("name", name_, "Another user's name (admins)");
  }

  CLI::App& add_workspace_command(CLI::App& group, const std::string& name, const std::string& summary,
                                  std::function<void()> action) {
    CLI::App& command = add_client_command(group, name, summary, std::move(action));
    command.add_option("workspace", name_, "The workspace's name")->required();
    return command;
  }

  void add_workspace() {
    CLI::App& group = add_group("workspace", "Manage workspaces and their members");
    add_client_command(group, "list", "List your workspaces", [this] { list_workspaces(client_); });
    add_workspace_command(group, "create", "Add a workspace", [this] { create_workspace(client_, name_); });
    add_workspace_command(group, "delete", "Delete an empty workspace",
                          [this] { delete_workspace(client_, name_); });
    add_workspace_command(group, "members", "List a workspace's members",
                          [this] { list_members(client_, name_); });
    CLI::App& add = add_workspace_command(group, "add", "Add a member, or change their role",
                                          [this] { set_member(client_, name_, user_.name, role_); });
    add.add_option("user", user_.name, "The user's name")->required();
    add.add_option("--role", role_, "viewer, editor or admin; editor unless given")->type_name("ROLE");
    add_workspace_command(group, "remove", "Remove a member",
                          [this] { remove_member(client_, name_, user_.name); })
        .add_option("user", user_.name, "The user's name")
        ->required();
  }

  void add_quota() {
    CLI::App& group = *app_.add_subcommand("quota", "Show quotas and their use, or set one")->footer("");
    add_client_options(group);
    group.callback([this, &group] {
      if (group.get_subcommands().empty()) list_quotas(client_);
    });
    CLI::App& set =
        add_client_command(group, "set", "Set a quota; what is left out follows the master's config", [this] {
          if (quota_.user.empty() && quota_.workspace.empty())
            throw CLI::RequiredError("--user or --workspace");
          set_quota(client_, quota_);
        });
    set.add_option("-u,--user", quota_.user, "Of this user")->type_name("NAME");
    set.add_option("-w,--workspace", quota_.workspace, "Of this workspace")
        ->type_name("NAME")
        ->excludes("--user");
    set.add_option("--boards", quota_.boards, "The most live boards")->type_name("N");
    set.add_option("--memory", quota_.memory, "The most that their memory limits add up to")
        ->type_name("SIZE");
  }

  void add_audit() {
    CLI::App& audit = add_client_command(app_, "audit", "Print the audit trail, newest first",
                                         [this] { show_audit(client_, audit_); });
    audit.add_option("-u,--user", audit_.actor, "Only what this user did")->type_name("NAME");
    audit.add_option("--action", audit_.action, "Only actions that begin with this, such as login or share");
    audit.add_option("-n,--limit", audit_.limit, "How many entries; 100 unless given")
        ->check(CLI::Range(1, 10000).description(""));
    audit.add_option("--before", audit_.before_id, "Only entries older than the one with this ID")
        ->type_name("ID");
    audit.add_flag("--csv", audit_.csv, "Print CSV");
  }

  UserOptions user_;
  SecretOptions secret_;
  QuotaOptions quota_;
  AuditOptions audit_;
  std::string name_;
  std::string role_ = "editor";
  int id_ = 0;
  std::string fingerprint_;
  bool by_code_ = false;
  bool everyones_ = false;
};

}  // namespace

std::shared_ptr<void> add_access_commands(CLI::App& app, ClientOptions& client) {
  return std::make_shared<AccessSyntax>(app, client);
}

}  // namespace tbhub::cli
