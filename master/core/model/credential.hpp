#pragma once

#include <array>

#include "master/core/model/board.hpp"

namespace tbhub::master {

/// What the operator allows of share links.
struct ShareRules {
  /// Zero forbids share links.
  Duration max_lifetime = std::chrono::days(90);
  /// A snapshot's link need not expire.
  bool may_be_permanent = false;
};

/// The stored lifetime of a link that does not expire. It is longer than any that a user can ask for.
constexpr Duration kPermanent = std::chrono::years(200);

/// Any secret that the master has handed out. Only its digest is kept.
struct Credential {
  enum class Kind : std::uint8_t {
    Session,
    /// A named API token.
    Token,
    /// Lets anybody view one board, for as long as the user who made it may share that board.
    Share,
    /// Goes into a link that logs a browser in, once or until the ticket expires.
    LoginTicket,
    ReusableTicket,
    /// Hands a browser to a board's own host, where it gets a pass for that board.
    BoardTicket,
    BoardPass,
    /// Goes into the path of a framed board, where no cookie is sent. Any page may frame that path.
    EmbedTicket,
    /// The same, for a browser that was logged in. Only the operator's `frame_ancestors` may frame that path.
    FrameTicket,
  };

  std::string digest;
  std::int64_t id = 0;
  Kind kind = Kind::Session;
  int user_id = 0;
  std::string description;
  /// Set if the credential is good for one board only.
  std::string board_id;
  /// The credential ends with this parent. A ticket or a pass also acts as its parent.
  std::string parent_digest;
  Time created_at;
  Time expires_at;

  [[nodiscard]] bool is_permanent() const { return expires_at - created_at >= kPermanent; }

  static void stored_fields(auto& self, auto&& field) {
    field("token_digest", self.digest);
    field.read_only("id", self.id);
    field("kind", self.kind);
    field("user_id", self.user_id);
    field("description", self.description);
    field.sparse("task_id", self.board_id);
    field.sparse("parent_digest", self.parent_digest);
    field("created_at", self.created_at);
    field("expires_at", self.expires_at);
  }
};
/// The names that the database uses, in the order of `Credential::Kind`.
constexpr std::array<std::string_view, 9> kCredentialKinds{"session",      "token",           "share",
                                                           "login_ticket", "reusable_ticket", "board_ticket",
                                                           "board_pass",   "embed_ticket",    "frame_ticket"};

inline std::string_view to_string(Credential::Kind kind) {
  return kCredentialKinds.at(static_cast<std::size_t>(kind));
}
inline void from_string(std::string_view name, Credential::Kind& kind) {
  kind = enum_named<Credential::Kind>(kCredentialKinds, name);
}

using CredentialPtr = std::shared_ptr<const Credential>;

/// Who sent a request.
struct Caller {
  /// Null if nobody is logged in. For a guest, this is the user who shared the board.
  UserPtr user;
  /// A session, a token or a share.
  CredentialPtr credential;
  bool by_cookie = false;

  [[nodiscard]] bool is_guest() const { return credential->kind == Credential::Kind::Share; }
  [[nodiscard]] Role role_on(const Board& board) const {
    if (!is_guest()) return master::role_on(*user, board.ownership());
    return credential->board_id == board.id && may_share(*user, board) ? Role::Viewer : Role::None;
  }

  /// A viewer may look at an experiment in a board of their own, but not pass it on.
  static bool may_share(const User& user, const Board& board) {
    return master::role_on(user, board.ownership()) >= Role::Editor &&
           std::ranges::all_of(board.sources, [&](const Source& source) {
             const int workspace = source.ownership.workspace_id;
             return workspace == kDefaultWorkspaceId ||
                    master::role_on(user, source.ownership) >= Role::Editor;
           });
  }
};

}  // namespace tbhub::master
