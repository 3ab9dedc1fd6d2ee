#pragma once

#include <functional>

#include "common/base/json.hpp"
#include "common/http/client.hpp"

namespace tbhub::cli {

/// The options that every client command takes.
struct ClientOptions {
  std::string master;
  bool json = false;
  std::string cert_file;
};

/// How long a command that follows a job keeps retrying while no master answers.
constexpr Duration kMasterRetryTimeout = 2min;

/// Fewer characters would fit some ID by chance.
constexpr std::size_t kMinIdPrefixLength = 6;

/// Whether a text field of an API object is not empty.
bool has_text(const Json& object, const char* field);

/// Different users may choose the same name. So a command that destroys or exposes something takes only the
/// user's own by its name, and a slip cannot reach somebody else's.
enum class Whose : std::uint8_t { Anybodys, Own };

/// The master's API. A refusal is thrown as an `Error` with the master's own words.
class Client {
 public:
  /// Takes the master from `--master`, `TBHUB_MASTER`, the saved login or a running `tbhub dev`, in that
  /// order. Each may name several, with commas.
  explicit Client(const ClientOptions& options);

  /// Returns the URLs of all masters, with commas between them.
  [[nodiscard]] std::string url() const;
  /// Returns the certificate file that the user gave, if any.
  [[nodiscard]] const std::string& cert_file() const { return cert_file_; }
  /// Whether the master is a `tbhub dev` of this user's, whose agent has this machine's files.
  [[nodiscard]] bool is_own_dev() const;
  /// Switches to TLS where that is needed, and pins a cluster's own authority. Call it before a login.
  void establish_trust(const std::string& fingerprint);
  /// Gets a reply that is not JSON.
  [[nodiscard]] std::string get_text(const std::string& path) const;
  /// Passes on a long reply as it arrives.
  void download(const std::string& path, const std::function<void(std::string_view)>& take,
                const std::stop_token& stop = {}) const;
  Json get(const std::string& path, const std::stop_token& stop = {}) const;
  Json post(const std::string& path, const Json& body, const std::stop_token& stop = {}) const;
  /// Posts with an `Idempotency-Key`, so the request can be sent again if its answer is lost.
  Json post_once(const std::string& path, const Json& body) const;
  /// Posts bytes that are not JSON. The call ends early once a stop is requested.
  Json post_bytes(const std::string& path, std::string body, Duration timeout,
                  const std::stop_token& stop) const;
  Json put(const std::string& path, const Json& body) const;
  Json patch(const std::string& path, const Json& body) const;
  Json remove(const std::string& path) const;

  /// Returns the query that narrows a list to the user's own, or an empty text.
  [[nodiscard]] std::string owner_query(bool all_users) const;
  /// If some of the API's objects are the user's own, drops the others.
  void prefer_own(std::vector<Json>& objects) const;
  /// Throws unless the object, which was found by its name, is the user's own.
  void require_own(const Json& object, std::string_view kind) const;
  /// Throws if a reference of hex digits is too short for the prefix of an ID, or is an experiment's ID.
  /// `kind` is `board` or `job`.
  void require_id_prefix(const std::string& reference, std::string_view kind) const;

 private:
  void choose_trust();
  http::Response send(std::string method, const std::string& path, std::string body,
                      const http::FetchOptions& options, const std::string& idempotency_key = "") const;
  /// Returns the first master that is ready, or else the first that answers.
  [[nodiscard]] const http::Address& find_master() const;

  std::vector<http::Address> masters_;
  mutable const http::Address* chosen_ = nullptr;
  std::string token_;
  std::string cert_file_;
};

}  // namespace tbhub::cli
