#include "master/core/database/connection.hpp"

#include <libpq-fe.h>
#include <netdb.h>
#include <poll.h>
#include <nlohmann/json.hpp>

#include <array>

#include "common/base/error.hpp"
#include "common/base/log.hpp"

namespace tbhub::master {
namespace {

/// This is longer than the server's `statement_timeout`, and is for a frozen server that cannot enforce its
/// own.
constexpr Duration kAnswerTimeout = 35s;
constexpr Duration kMinAnswerTimeout = 1s;
constexpr int kPollIntervalMs = 250;
constexpr int kTlsPollIntervalMs = 10;
constexpr std::size_t kMaxIdleConnections = 24;

std::string one_line(std::string_view message) {
  Strings lines;
  for (const std::string_view line : split(message, '\n')) lines.emplace_back(trim(line));
  return join(lines, " ");
}

void require_success(PGconn* connection, const PGresult* raw) {
  const ExecStatusType status = PQresultStatus(raw);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return;
  const char* state_field = PQresultErrorField(raw, PG_DIAG_SQLSTATE);
  // The rest of the server's message can quote the statement's parameters.
  const char* primary = PQresultErrorField(raw, PG_DIAG_MESSAGE_PRIMARY);
  const std::string_view state = state_field == nullptr ? "" : state_field;
  const std::string cause = one_line(primary == nullptr ? PQerrorMessage(connection) : primary);
  if (state == "23505") throw Error(Code::AlreadyExists, "{}", cause);
  if (contains(Strings{"21", "22", "23", "42", "54"}, state.substr(0, 2))) {
    throw Error(Code::Internal, "the database refused a statement: {}", cause);
  }
  throw Error(Code::Unavailable, "the database is not available: {}", cause);
}

std::vector<const char*> pointers_to(const Strings& parameters) {
  std::vector<const char*> values;
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  return values;
}

}  // namespace

struct Connection::Result : std::unique_ptr<PGresult, decltype(&PQclear)> {
  explicit Result(PGresult* raw) : unique_ptr(raw, PQclear) {}
};

void Connection::Closer::operator()(pg_conn* connection) const { PQfinish(connection); }

Connection::Connection(const DatabaseConfig& config, KeepWaiting keep_waiting)
    : keep_waiting_(std::move(keep_waiting)) {
  const std::vector<std::pair<const char*, std::string>> settings{{"host", config.host},
                                                                  {"port", std::to_string(config.port)},
                                                                  {"dbname", config.name},
                                                                  {"user", config.user},
                                                                  {"password", config.password},
                                                                  {"sslmode", config.ssl_mode},
                                                                  {"sslrootcert", config.ssl_root_cert},
                                                                  {"application_name", "tbhub"},
                                                                  {"client_encoding", "UTF8"},
                                                                  {"target_session_attrs", "read-write"},
                                                                  {"connect_timeout", "3"},
                                                                  {"tcp_user_timeout", "10000"},
                                                                  {"keepalives_idle", "5"},
                                                                  {"keepalives_interval", "2"}};
  std::vector<const char*> keys;
  std::vector<const char*> values;
  for (const auto& [key, value] : settings) {
    keys.push_back(key);
    values.push_back(value.c_str());
  }
  keys.push_back(nullptr);
  values.push_back(nullptr);
  connection_.reset(PQconnectdbParams(keys.data(), values.data(), 0));
  if (PQstatus(connection_.get()) != CONNECTION_OK) {
    const std::string cause = one_line(PQerrorMessage(connection_.get()));
    const bool lacks_tls = cause.find("does not support SSL") != std::string::npos;
    throw Error(Code::Unavailable, "the database is not available: {}{}", cause,
                lacks_tls ? "; turn on its TLS, or on a private network set db.ssl_mode: disable" : "");
  }
  PQsetNoticeProcessor(
      connection_.get(), [](void* /*context*/, const char* text) { log::debug("database: {}", trim(text)); },
      nullptr);
  PQsetnonblocking(connection_.get(), 1);
  // The last four settings free the locks of a master that is frozen, or whose machine has died.
  execute(
      "SET statement_timeout = '30s'; SET timezone = 'UTC'; SET jit = off; SET tcp_keepalives_idle = 5;"
      "SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3;"
      "SET idle_in_transaction_session_timeout = '10s'");
}

void Connection::await_socket(short events, Time began) {
  pollfd socket{.fd = PQsocket(connection_.get()), .events = events};
  // libpq may read only a part of a large TLS record, such as a terminator sends. The rest then waits inside
  // OpenSSL, where `poll` cannot see it, so input is also taken after each short silence.
  const bool is_silent =
      poll(&socket, 1, PQsslInUse(connection_.get()) == 1 ? kTlsPollIntervalMs : kPollIntervalMs) <= 0;
  if (const Duration waited = now() - began; is_silent && keep_waiting_ && !keep_waiting_(waited)) {
    connection_.reset();
    throw Error(Code::Unavailable, "the database is not available: no answer for {}",
                format_duration(waited));
  }
  PQconsumeInput(connection_.get());
}

Connection::Result Connection::await_result(bool was_sent) {
  PGconn* connection = connection_.get();
  const Time began = now();
  const auto is_alive = [connection] { return PQstatus(connection) == CONNECTION_OK; };
  while (was_sent && is_alive() && PQflush(connection) == 1) await_socket(POLLIN | POLLOUT, began);
  Result last(nullptr);
  // After a failure, the server runs no further statement, so the last result is the one that counts.
  while (was_sent) {
    while (is_alive() && PQisBusy(connection) == 1) await_socket(POLLIN, began);
    Result next(PQgetResult(connection));
    if (!next) break;
    last = std::move(next);
    if (!is_alive()) break;
  }
  require_success(connection, last.get());
  return last;
}

Connection::Result Connection::run(const std::string& sql, const Strings& parameters, bool binary) {
  const std::vector<const char*> values = pointers_to(parameters);
  return await_result(PQsendQueryParams(connection_.get(), sql.c_str(), static_cast<int>(values.size()),
                                        nullptr, values.data(), nullptr, nullptr, binary ? 1 : 0) == 1);
}

std::vector<Strings> Connection::query_bytes(const std::string& sql, const Strings& parameters) {
  const Result result = run(sql, parameters, true);
  std::vector<Strings> rows;
  for (int row = 0; row < PQntuples(result.get()); ++row) {
    Strings& columns = rows.emplace_back();
    for (int column = 0; column < PQnfields(result.get()); ++column) {
      columns.emplace_back(PQgetvalue(result.get(), row, column),
                           static_cast<std::size_t>(PQgetlength(result.get(), row, column)));
    }
  }
  return rows;
}

std::vector<Json> Connection::query(const std::string& sql, const Strings& parameters) {
  const Result result = run(sql, parameters, false);
  std::vector<Json> rows(static_cast<std::size_t>(PQntuples(result.get())));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row] = Json::parse(PQgetvalue(result.get(), static_cast<int>(row), 0));
  }
  return rows;
}

int Connection::run_prepared(const std::string& name, std::string_view sql, const Strings& parameters) {
  if (!contains(prepared_, name)) {
    await_result(PQsendPrepare(connection_.get(), name.c_str(), std::string(sql).c_str(), 0, nullptr) == 1);
    prepared_.push_back(name);
  }
  const std::vector<const char*> values = pointers_to(parameters);
  return PQntuples(
      await_result(PQsendQueryPrepared(connection_.get(), name.c_str(), static_cast<int>(values.size()),
                                       values.data(), nullptr, nullptr, 0) == 1)
          .get());
}

void Connection::execute(const std::string& sql) {
  await_result(PQsendQuery(connection_.get(), sql.c_str()) == 1);
}

bool Connection::is_open() const {
  // An idle connection without a `LISTEN` becomes readable only when the server closes it.
  pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
  return PQstatus(connection_.get()) == CONNECTION_OK && poll(&socket, 1, 0) == 0;
}

Strings Connection::take_notifications() {
  Strings payloads;
  while (PGnotify* notification = PQnotifies(connection_.get())) {
    payloads.emplace_back(notification->extra);
    PQfreemem(notification);
  }
  return payloads;
}

void Connection::await_notification(Duration limit) const {
  pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
  poll(&socket, 1, static_cast<int>(limit / 1ms));
}

std::string Connection::local_address() const {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t size = sizeof storage;
  std::array<char, NI_MAXHOST> text{};
  const bool has_one = getsockname(PQsocket(connection_.get()), address, &size) == 0 &&
                       storage.ss_family != AF_UNIX &&
                       getnameinfo(address, size, text.data(), text.size(), nullptr, 0, NI_NUMERICHOST) == 0;
  return has_one ? text.data() : "127.0.0.1";
}

Connection ConnectionPool::take() {
  if (!is_up_()) throw Error(Code::Unavailable, "the database is not available; try again shortly");
  {
    const Lock lock(mutex_);
    while (!idle_.empty()) {
      Connection connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection.is_open()) return connection;
    }
  }
  return Connection(config_, [this](Duration waited) {
    return waited < kMinAnswerTimeout || (waited < kAnswerTimeout && is_up_());
  });
}

void ConnectionPool::with_connection(const std::function<void(Connection&)>& work) {
  Connection connection = take();
  work(connection);
  const Lock lock(mutex_);
  if (idle_.size() < kMaxIdleConnections) idle_.push_back(std::move(connection));
}

std::vector<Json> ConnectionPool::query(const std::string& sql, const Strings& parameters) {
  std::vector<Json> rows;
  with_connection([&](Connection& connection) { rows = connection.query(sql, parameters); });
  return rows;
}

std::vector<Strings> ConnectionPool::query_bytes(const std::string& sql, const Strings& parameters) {
  std::vector<Strings> rows;
  with_connection([&](Connection& connection) { rows = connection.query_bytes(sql, parameters); });
  return rows;
}

void ConnectionPool::transaction(const std::function<void(Connection&)>& work) {
  with_connection([&](Connection& connection) {
    connection.execute("BEGIN");
    work(connection);
    connection.execute("COMMIT");
  });
}

}  // namespace tbhub::master
