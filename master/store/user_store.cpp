#include "master/store/user_store.hpp"

#include <nlohmann/json.hpp>

#include "master/store/rows.hpp"

namespace tbhub::master {

std::vector<User> UserStore::load_users() {
  std::vector<User> users;
  for (const Json& row : pool_.query("SELECT to_jsonb(u) FROM users u")) {
    users.push_back(
        {row["id"], row["name"], row["display_name"], row["admin"], row["active"], row["password_hash"]});
  }
  return users;
}

int UserStore::add_user(const User& user) {
  return pool_
      .query(
          R"(INSERT INTO users (name, display_name, admin, active, password_hash)
                        VALUES ($1, $2, $3, $4, $5) RETURNING id)",
          {user.name, user.display_name, parameter(user.admin), parameter(user.active), user.password_hash})
      .at(0);
}

void UserStore::update_user(const User& user, const std::optional<std::string>& kept_session) {
  pool_.query(
      R"(WITH ended AS (DELETE FROM sessions WHERE $7 AND user_id = $1 AND token_digest <> $8)
                 UPDATE users SET name = $2, display_name = $3, admin = $4, active = $5, password_hash = $6
                 WHERE id = $1)",
      {std::to_string(user.id), user.name, user.display_name, parameter(user.admin), parameter(user.active),
       user.password_hash, parameter(kept_session.has_value()), kept_session.value_or("")});
}

std::vector<Session> UserStore::load_sessions() {
  std::vector<Session> sessions;
  for (const Json& row : pool_.query("SELECT to_jsonb(s) FROM sessions s WHERE expires_at > now()")) {
    sessions.push_back({row["token_digest"], row["user_id"], read_time(row["expires_at"])});
  }
  return sessions;
}

void UserStore::add_session(const Session& session) {
  pool_.query(R"(WITH expired AS (DELETE FROM sessions WHERE expires_at < now())
                 INSERT INTO sessions (token_digest, user_id, expires_at) VALUES ($1, $2, $3))",
              {session.token_digest, std::to_string(session.user_id), format_time(session.expires_at)});
}

void UserStore::remove_session(const std::string& token_digest) {
  pool_.query("DELETE FROM sessions WHERE token_digest = $1", {token_digest});
}

}  // namespace tbhub::master
