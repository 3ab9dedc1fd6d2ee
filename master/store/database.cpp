#include "master/store/database.hpp"

#include <libpq-fe.h>
#include <poll.h>
#include <nlohmann/json.hpp>

#include "common/base/error.hpp"
#include "common/base/log.hpp"

namespace tbhub::master {
namespace {

using Result = std::unique_ptr<PGresult, decltype(&PQclear)>;

std::string one_line(std::string_view message) {
  Strings lines;
  for (const std::string_view line : split(message, '\n')) lines.emplace_back(trim(line));
  return join(lines, " ");
}

Result checked(PGconn* connection, PGresult* raw) {
  Result result(raw, PQclear);
  const ExecStatusType status = PQresultStatus(raw);
  if (status == PGRES_COMMAND_OK || status == PGRES_TUPLES_OK) return result;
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

Result run(PGconn* connection, const std::string& sql, const Strings& parameters, bool binary) {
  std::vector<const char*> values;
  for (const std::string& parameter : parameters) values.push_back(parameter.c_str());
  return checked(connection, PQexecParams(connection, sql.c_str(), static_cast<int>(values.size()), nullptr,
                                          values.data(), nullptr, nullptr, binary ? 1 : 0));
}

}  // namespace

void Connection::Closer::operator()(pg_conn* connection) const { PQfinish(connection); }

Connection::Connection(const DatabaseConfig& config) {
  const std::vector<std::pair<const char*, std::string>> settings{{"host", config.host},
                                                                  {"port", std::to_string(config.port)},
                                                                  {"dbname", config.name},
                                                                  {"user", config.user},
                                                                  {"password", config.password},
                                                                  {"sslmode", config.ssl_mode},
                                                                  {"sslrootcert", config.ssl_root_cert},
                                                                  {"application_name", "tbhub"},
                                                                  {"client_encoding", "UTF8"},
                                                                  {"connect_timeout", "5"},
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
    throw Error(Code::Unavailable, "the database is not available: {}",
                one_line(PQerrorMessage(connection_.get())));
  }
  PQsetNoticeProcessor(
      connection_.get(), [](void* /*context*/, const char* text) { log::debug("database: {}", trim(text)); },
      nullptr);
  // The keep-alives free the master's lock soon after its machine dies.
  execute(
      "SET statement_timeout = '30s'; SET timezone = 'UTC'; SET jit = off; SET tcp_keepalives_idle = 5;"
      "SET tcp_keepalives_interval = 2; SET tcp_keepalives_count = 3");
}

std::vector<Strings> Connection::query_bytes(const std::string& sql, const Strings& parameters) {
  const Result result = run(connection_.get(), sql, parameters, true);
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
  const Result result = run(connection_.get(), sql, parameters, false);
  std::vector<Json> rows(static_cast<std::size_t>(PQntuples(result.get())));
  for (std::size_t row = 0; row < rows.size(); ++row) {
    rows[row] = Json::parse(PQgetvalue(result.get(), static_cast<int>(row), 0));
  }
  return rows;
}

void Connection::execute(const std::string& sql) {
  checked(connection_.get(), PQexec(connection_.get(), sql.c_str()));
}

bool Connection::is_open() const {
  // An idle connection has nothing to read but the server's goodbye.
  pollfd socket{.fd = PQsocket(connection_.get()), .events = POLLIN};
  return PQstatus(connection_.get()) == CONNECTION_OK && poll(&socket, 1, 0) == 0;
}

Connection ConnectionPool::take() {
  {
    const std::lock_guard lock(mutex_);
    while (!idle_.empty()) {
      Connection connection = std::move(idle_.back());
      idle_.pop_back();
      if (connection.is_open()) return connection;
    }
  }
  return Connection(config_);
}

void ConnectionPool::with_connection(const std::function<void(Connection&)>& work) {
  Connection connection = take();
  work(connection);
  const std::lock_guard lock(mutex_);
  idle_.push_back(std::move(connection));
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
