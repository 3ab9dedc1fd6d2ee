#include "agent/sync/stores/rclone.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>
#include <nlohmann/json.hpp>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"
#include "common/base/paths.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent {
namespace {

constexpr Duration kStartTimeout = 20s;
constexpr Duration kRestartDelay = 1s;
/// Rereading is limited because it closes every store's connections.
constexpr Duration kRereadInterval = 3s;

Path require_rclone(const std::string& configured) {
  Path program = find_rclone(configured);
  if (program.empty()) {
    throw Error(
        Code::FailedPrecondition,
        "the agent cannot run rclone, which reads object stores; install 1.73 or later there, or set its "
        "`rclone`");
  }
  return program;
}

/// rclone gets the agent's environment, since any variable may hold its cloud identity. The agent's own
/// secrets and rclone's settings are left out.
Strings environment_with(const std::string& password) {
  Strings variables = whole_environment();
  std::erase_if(variables, [](const std::string& variable) {
    return variable.starts_with("TBHUB_") || variable.starts_with("RCLONE_");
  });
  variables.push_back("RCLONE_RC_PASS=" + password);
  return variables;
}

}  // namespace

Path find_rclone(const std::string& configured) {
  if (!configured.empty()) return find_program(configured);
  // The first is a checkout's, and the second the package's or the archive's.
  for (const char* own : {"rclone/bin/rclone", "lib/tbhub/rclone"}) {
    if (exists(beside_program(own))) return find_program(beside_program(own));
  }
  return find_program("rclone");
}

Rclone::Rclone(std::string program, const Path& folder)
    : program_(std::move(program)),
      folder_(open_file(folder, O_PATH | O_DIRECTORY)),
      socket_name_(random_uuid() + ".sock"),
      password_(random_secret()),
      thread_(start_loop("rclone's supervisor", [this](const std::stop_token& stop) { supervise(stop); })) {}

void Rclone::supervise(const std::stop_token& stop) {
  do {
    try {
      run_once(stop);
    } catch (const std::exception& error) {
      set_state(false, error.what());
    }
    unlinkat(folder_.get(), socket_name_.c_str(), 0);
  } while (pause(stop, kRestartDelay));
}

void Rclone::run_once(const std::stop_token& stop) {
  // With its usual retries, rclone gives no answer for minutes when a store is down, so the next poll retries
  // instead. rclone's output is dropped, because it may quote credentials.
  const Process process = Process::spawn(
      {.arguments = {require_rclone(program_), "rcd", "--rc-addr=unix:///proc/self/fd/3/" + socket_name_,
                     "--rc-user=tbhub", "--rc-serve", "--config=", "--use-server-modtime",
                     "--low-level-retries=1", "--contimeout=10s", "--timeout=20s",
                     "--rc-job-expire-duration=1s", "--rc-job-expire-interval=1s", "--max-stats-groups=100",
                     "--rc-server-read-timeout=24h", "--rc-server-write-timeout=24h"},
       .environment = environment_with(password_),
       .shared = folder_.get(),
       .orphan_signal = SIGKILL});
  const std::stop_callback on_stop(stop, [&process] { process.signal(SIGKILL); });

  bool started = false;
  for (const Time limit = now() + kStartTimeout; !started && !process.wait_for_exit(2ms);) {
    if (now() > limit) process.signal(SIGKILL);
    started = is_reachable();
  }
  if (started) set_state(true, "");
  while (!process.wait_for_exit(1h)) continue;
  const int code = process.reap().value_or(0);
  if (!started) {
    throw Error(Code::FailedPrecondition,
                "the agent's rclone ended at its start with code {}; install 1.73 or later", code);
  }
  if (!stop.stop_requested()) log::warning("rclone ended with code {}; starting it again", code);
  set_state(false, "");
}

http::Address Rclone::address() const {
  return {.socket_path = join_path(folder_.proc_path(), socket_name_)};
}

bool Rclone::is_reachable() const {
  try {
    return http::fetch(address(), {.target = "/"}, {.timeout = kStartTimeout}).status != 0;
  } catch (const Error&) {
    return false;
  }
}

void Rclone::set_state(bool ready, std::string problem) {
  const Lock lock(mutex_);
  ready_ = ready;
  problem_ = std::move(problem);
  remotes_.clear();
  changed_.notify_all();
}

http::Response Rclone::send(http::Request request, const http::FetchOptions& options) {
  {
    Lock lock(mutex_);
    changed_.wait_for(lock, options.stop, kStartTimeout,
                      [this]() REQUIRES(mutex_) { return ready_ || !problem_.empty(); });
    if (!problem_.empty()) throw Error(Code::FailedPrecondition, "{}", problem_);
  }
  request.headers.add("Authorization", "Basic " + base64("tbhub:" + password_));
  try {
    return http::fetch(address(), request, options);
  } catch (const Error& error) {
    if (error.code() != Code::Unavailable) throw;
    throw Error(Code::Unavailable, "a transfer from the store broke off; it is tried again");
  }
}

http::Response Rclone::call(const std::string& command, const Json& arguments,
                            const http::FetchOptions& options) {
  return send({.method = "POST",
               .target = "/" + command,
               .headers = {{"Content-Type", "application/json"}},
               .body = dump_json(arguments)},
              options);
}

std::string Rclone::remote_for(const Json& definition, const std::stop_token& stop) {
  std::string name = "s" + digest(password_ + dump_json(definition)).substr(0, 32);
  const Lock defining(define_mutex_);
  if (const Lock lock(mutex_); remotes_.contains(name)) return name;
  Json arguments = definition;
  arguments.update({{"name", name}, {"opt", {{"nonInteractive", true}}}});
  if (call("config/create", arguments, {.stop = stop}).status != 200) {
    throw Error(Code::FailedPrecondition, "rclone refused the store's settings; install 1.73 or later");
  }
  const Lock lock(mutex_);
  remotes_.insert(name);
  return name;
}

void Rclone::reread_credentials() {
  Lock lock(mutex_);
  if (now() - reread_at_ < kRereadInterval) return;
  reread_at_ = now();
  lock.unlock();
  call("fscache/clear", Json::object(), {});
}

SharedRclone::SharedRclone(std::string program, Path folder)
    : program_(std::move(program)), folder_(std::move(folder)) {
  std::filesystem::remove_all(folder_);
}

std::shared_ptr<Rclone> SharedRclone::get() {
  const Lock lock(mutex_);
  std::shared_ptr<Rclone> rclone = current_.lock();
  if (rclone) return rclone;
  make_private_directory(folder_);
  current_ = rclone = std::make_shared<Rclone>(program_, folder_);
  return rclone;
}

}  // namespace tbhub::agent
