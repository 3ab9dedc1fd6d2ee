#include "master/accounts/auth/credential_table.hpp"

#include <nlohmann/json.hpp>

#include "master/core/database/columns.hpp"
#include "master/core/model/stored_json.hpp"

namespace tbhub::master {
namespace {

std::string kind_column(Credential::Kind kind) { return std::string(to_string(kind)); }

Strings delete_where(ConnectionPool& pool, std::string_view condition, const Strings& parameters) {
  Strings digests;
  for (const Json& digest :
       pool.query(fmt::format("DELETE FROM credentials WHERE {} RETURNING to_jsonb(token_digest)", condition),
                  parameters))
    digests.push_back(digest);
  return digests;
}

}  // namespace

std::vector<Credential> CredentialTable::load(const Strings& digests) {
  std::vector<Credential> all;
  for (const Json& row : pool_.query("SELECT to_jsonb(c) FROM credentials c WHERE expires_at > $2 AND "
                                     "($1::text[] = '{}' OR token_digest = ANY ($1))",
                                     {array_parameter(digests), format_time(now())})) {
    // A later release may have kinds that this one does not know.
    if (contains(kCredentialKinds, row["kind"].get_ref<const std::string&>()))
      all.push_back(row.get<Credential>());
  }
  return all;
}

std::int64_t CredentialTable::add(const Credential& credential) {
  static const std::string sql = insert_statement("credentials", columns_of<Credential>());
  return pool_.query(sql, {parameter(credential)}).at(0);
}

Strings CredentialTable::remove(const std::string& digest) {
  return delete_where(pool_, "token_digest = $1", {digest});
}

Strings CredentialTable::remove_surplus(const Credential& like, int kept) {
  return delete_where(
      pool_, R"(token_digest IN (
      SELECT token_digest FROM credentials WHERE user_id = $1 AND kind = $2 AND coalesce(parent_digest, '') = $3
      ORDER BY expires_at DESC, id DESC OFFSET $4))",
      {std::to_string(like.user_id), kind_column(like.kind), like.parent_digest, std::to_string(kept)});
}

Strings CredentialTable::remove_of_user(int user_id, const std::vector<Credential::Kind>& kinds,
                                        const std::string& kept_digest) {
  Strings names;
  std::ranges::transform(kinds, std::back_inserter(names), kind_column);
  return delete_where(pool_, "user_id = $1 AND ($2::text[] = '{}' OR kind = ANY ($2)) AND token_digest <> $3",
                      {std::to_string(user_id), array_parameter(names), kept_digest});
}

void CredentialTable::remove_expired() {
  pool_.query(R"(WITH devices AS (DELETE FROM device_logins WHERE expires_at < $1)
                 DELETE FROM credentials WHERE expires_at < $1)",
              {format_time(now())});
}

}  // namespace tbhub::master
