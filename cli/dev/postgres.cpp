#include "cli/dev/postgres.hpp"

#include <fcntl.h>
#include <sys/shm.h>
#include <unistd.h>

#include <csignal>
#include <fstream>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"

namespace tbhub::cli {
namespace {

// PostgreSQL reaches its folder through an inherited descriptor. Its user need not be able to enter the
// folders above, such as /root, and their length does not count against the socket's 107 bytes.
const std::string kFolder = "/proc/self/fd/3";
constexpr Duration kStartTimeout = 60s;
constexpr Duration kStopTimeout = 20s;
constexpr Duration kWatchInterval = 100ms;
constexpr Duration kRestartInterval = 1s;

/// Returns the programs' folder of the release that wrote the data, or else of the newest release.
Path find_programs(const Path& data) {
  const Path debian = "/usr/lib/postgresql";
  if (exists(data / "PG_VERSION")) {
    Path same = debian / read_secret_file(data / "PG_VERSION") / "bin";
    if (exists(same / "postgres")) return same;
  }
  for (int release = 40; release >= 13; --release) {
    Path folder = debian / std::to_string(release) / "bin";
    if (exists(folder / "initdb")) return folder;
  }
  const Path initdb = find_program("initdb");
  if (initdb.empty())
    throw Error(Code::FailedPrecondition,
                "PostgreSQL's server is not installed; install Debian's postgresql");
  return std::filesystem::canonical(initdb).parent_path();
}

std::optional<Account> account_for_server() {
  if (geteuid() != 0) return std::nullopt;
  std::optional<Account> account = find_account("postgres");
  if (!account) account = find_account("nobody");
  if (!account)
    throw Error(Code::FailedPrecondition, "PostgreSQL cannot run as root; add a user named postgres");
  return account;
}

/// Whether this server has written the file. Until it has, the server that answers may be an earlier one.
bool has_written(const Path& pid_file, const Process& server) {
  pid_t writer = 0;
  std::ifstream(pid_file) >> writer;
  return writer == server.id();
}

/// Whether an earlier server still runs, or one of its children still has its shared memory. PostgreSQL
/// refuses to start in both cases.
bool is_predecessor_alive(const Path& pid_file) {
  // The file has the server's process ID on its first line, and the memory's key and ID on its seventh.
  std::ifstream file(pid_file);
  pid_t pid = 0;
  if (!(file >> pid)) return false;
  if (pid > 0 && kill(pid, 0) == 0) return true;
  for (int line = 1; line < 7; ++line) file.ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  std::uint64_t key = 0;
  int id = 0;
  shmid_ds memory{};
  return file >> key >> id && shmctl(id, IPC_STAT, &memory) == 0 && memory.shm_nattch > 0;
}

}  // namespace

PrivatePostgres::PrivatePostgres(const Path& state_dir)
    : folder_path_(state_dir / "postgres"),
      log_path_(state_dir / "postgres.log"),
      programs_(find_programs(folder_path_ / "data")),
      account_(account_for_server()) {
  make_private_directory(folder_path_);
  if (account_ && chown(folder_path_.c_str(), account_->uid, account_->gid) != 0) {
    throw_errno("cannot give PostgreSQL " + folder_path_.string());
  }
  folder_ = open_file(folder_path_, O_PATH | O_DIRECTORY);
  log_ = open_file(log_path_, O_WRONLY | O_CREAT | O_TRUNC | O_APPEND);
  if (!exists(folder_path_ / "data")) create_cluster();
  std::future<void> outcome = started_.get_future();
  supervisor_ =
      start_thread("the supervisor of PostgreSQL", std::bind_front(&PrivatePostgres::supervise, this));
  outcome.get();
}

void PrivatePostgres::supervise(const std::stop_token& stop) {
  try {
    start(stop);
    started_.set_value();
  } catch (const std::exception&) {
    return started_.set_exception(std::current_exception());
  }
  for (std::string last_problem; !stop.stop_requested();) {
    if (server_ && !server_->wait_for_exit(kWatchInterval)) continue;
    if (server_)
      log::warning("PostgreSQL has ended, and is started again; {} may say why", log_path_.string());
    stop_server();
    try {
      start(stop);
    } catch (const std::exception& error) {
      if (!stop.stop_requested() && std::exchange(last_problem, error.what()) != error.what())
        log::error("{}", error.what());
      pause(stop, kRestartInterval);
    }
  }
  stop_server();
}

void PrivatePostgres::stop_server() {
  if (!server_) return;
  server_->signal(SIGINT);
  if (!server_->wait_for_exit(kStopTimeout)) server_->signal(SIGQUIT);
  std::ignore = server_->reap();
  server_.reset();
}

master::DatabaseConfig PrivatePostgres::config() const {
  return {.host = folder_.proc_path(), .name = "postgres"};
}

Process PrivatePostgres::run(const std::string& program, const Strings& arguments) const {
  Command command{.arguments = {programs_ / program},
                  .environment = Strings{"PATH=/usr/bin:/bin"},
                  .output = log_.get(),
                  .shared = folder_.get(),
                  .account = account_,
                  .orphan_signal = SIGINT};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  return Process::spawn(command);
}

void PrivatePostgres::create_cluster() const {
  // The data folder has a draft name until it is whole, in case this program is killed meanwhile. Each draft
  // has a new name, because the initdb of a killed `tbhub dev` deletes its own draft as it ends.
  for (const Path& path : std::vector<Path>(std::filesystem::directory_iterator(folder_path_), {})) {
    std::error_code ignored;
    if (path.filename().string().starts_with("draft")) std::filesystem::remove_all(path, ignored);
  }
  const std::string draft = "draft-" + random_uuid();
  const Process initdb = run("initdb", {"--pgdata", fmt::format("{}/{}", kFolder, draft), "--username",
                                        config().user, "--auth=trust", "--encoding=UTF8", "--locale=C"});
  if (!initdb.wait_for_exit(kStartTimeout) || initdb.reap() != 0) fail("create its files");
  std::filesystem::rename(folder_path_ / draft, folder_path_ / "data");
}

void PrivatePostgres::start(const std::stop_token& stop) {
  const Path pid_file = folder_path_ / "data/postmaster.pid";
  for (const Time limit = now() + kStartTimeout; now() < limit && !stop.stop_requested();) {
    // The processes of a killed server or `tbhub dev` take a moment to stop, and until then a new server
    // cannot start.
    const bool had_predecessor = is_predecessor_alive(pid_file);
    const Process& server =
        server_.emplace(run("postgres", {"-D", kFolder + "/data", "-k", kFolder, "-c",
                                         "listen_addresses=", "-c", "shared_buffers=32MB"}));
    while (!server.wait_for_exit(10ms) && now() < limit) {
      try {
        const master::Connection probe(config());
        if (has_written(pid_file, server)) return;
      } catch (const Error&) {
        continue;
      }
    }
    stop_server();
    if (!had_predecessor) break;
  }
  fail("start");
}

void PrivatePostgres::fail(std::string_view what) const {
  constexpr std::size_t kShownBytes = 1000;
  const std::string log = read_file(log_path_, 64 * kMiB);
  throw Error(Code::FailedPrecondition, "PostgreSQL could not {}; {} ends with:\n{}", what,
              log_path_.string(),
              trim(std::string_view(log).substr(log.size() - std::min(log.size(), kShownBytes))));
}

}  // namespace tbhub::cli
