#pragma once

#include <functional>

#include "cli/dev/dev_state.hpp"
#include "common/base/json.hpp"
#include "common/http/client.hpp"

namespace tbhub::cli {

/// The options that every client command takes.
struct ClientOptions {
  std::string master;
  bool json = false;
  std::string cert_file;
};

Path saved_login_file();
/// Whether an API object's text field says anything.
bool has(const Json& object, const char* field);

/// The master's API. A refusal is thrown as an `Error` with the master's own words.
class Client {
 public:
  /// Takes the master from `--master`, `TBHUB_MASTER`, the saved login or a running `tbhub dev`, in that
  /// order. Each may name several, with commas.
  explicit Client(const ClientOptions& options);

  /// Of all its masters.
  [[nodiscard]] std::string url() const;
  /// The one that the user gave, if any.
  [[nodiscard]] const std::string& cert_file() const { return cert_file_; }
  /// Before a login: turns to TLS where that is needed, and pins a cluster's own authority.
  void get_to_know_masters(const std::string& fingerprint);
  /// For a reply that is not JSON.
  [[nodiscard]] std::string get_text(const std::string& path) const;
  /// Passes on a long reply as it arrives.
  void download(const std::string& path, const std::function<void(std::string_view)>& take) const;
  Json get(const std::string& path) const;
  Json post(const std::string& path, const Json& body) const;
  /// For a route that takes an `Idempotency-Key`: it is sent again if the answer is lost.
  Json post_once(const std::string& path, const Json& body) const;
  Json put(const std::string& path, const Json& body) const;
  Json patch(const std::string& path, const Json& body) const;
  Json remove(const std::string& path) const;
  /// Passes on each line of a log until the log ends or `on_line` returns false.
  void read_log(const std::string& path, const std::function<bool(const Json&)>& on_line) const;

  void print_log(const std::string& path, bool as_json) const;

  /// The query that narrows a list to the user's own, or none.
  [[nodiscard]] std::string owner_query(bool everyones) const;
  /// The ID of the board with this ID, name or beginning of an ID.
  [[nodiscard]] std::string board_id(const std::string& reference) const;
  /// Throws if a reference that is no name is too short to be meant as the beginning of an ID, or is an
  /// experiment's. `kind` is `board` or `job`.
  void require_id_beginning(const std::string& reference, std::string_view kind) const;
  /// These give the ID of what has that name. No name means the user who is logged in.
  [[nodiscard]] int user_id(const std::string& name) const;
  [[nodiscard]] int workspace_id(const std::string& name) const;

 private:
  void choose_trust();
  http::Response send(std::string method, const std::string& path, std::string body,
                      const http::FetchOptions& options, const std::string& idempotency_key = "") const;
  /// The first that is ready, or else the first that answers.
  [[nodiscard]] const http::Address& find_master() const;

  std::vector<http::Address> masters_;
  mutable const http::Address* chosen_ = nullptr;
  std::string token_;
  std::string cert_file_;
};

}  // namespace tbhub::cli
