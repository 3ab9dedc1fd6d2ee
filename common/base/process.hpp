#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <string>

#include "common/base/files.hpp"
#include "common/base/text.hpp"
#include "common/base/time.hpp"

namespace tbhub {

/// The exit code of a process that a signal ended is this plus the signal's number.
constexpr int kSignalCodes = 128;

/// A variable's value, or nothing.
std::string environment(const std::string& name);
/// All variables, as `NAME=value` pairs.
Strings whole_environment();
/// A file in the folder above this program's, where `deploy/setup` installs things.
Path beside_program(const Path& relative);
/// A program's path: as given if it has a slash, else from `PATH`. Empty if it cannot be run.
Path find_program(const std::string& name);
std::string host_name();
/// How many cores this process may keep busy, by its affinity and its control group's quota.
std::size_t usable_cores();
/// Lowers the calling thread's priority for good, so that its bulk work holds up nobody's request.
void yield_to_other_threads();

struct Account {
  uid_t uid;
  gid_t gid;
  Path home;
};
std::optional<Account> find_account(const std::string& name);
std::optional<Account> find_account(uid_t uid);

struct Command {
  /// The first is the program's path.
  Strings arguments;
  /// If given, the program's path, and the first argument is only its name.
  Path program;
  /// `NAME=value` pairs. Absent means this process's own.
  std::optional<Strings> environment;
  Path directory = "/";
  /// Takes standard output and error, which are otherwise dropped.
  int output = -1;
  /// If set, takes standard error in place of `output`.
  int errors = -1;
  /// Becomes descriptor 3.
  int shared = -1;
  std::optional<Account> account;
  /// Runs in the child just before the program, where only system calls are safe. A false ends the child.
  std::function<bool()> prepare;
  /// Sent to the child when the thread that started it ends.
  int orphan_signal = 0;
};

/// A process, held by a descriptor so that a signal can never reach another with the same number.
class Process {
 public:
  /// Runs a command in a session of its own, out of reach of the terminal's Ctrl-C.
  static Process spawn(const Command& command);
  static std::optional<Process> attach(pid_t pid);

  /// Only for looking: once the process has ended, another may get the number.
  [[nodiscard]] pid_t id() const { return id_; }
  void signal(int number) const;
  [[nodiscard]] bool wait_for_exit(Duration limit) const;
  /// Collects an ended child's exit code, or 128 plus its signal. Absent for any other process.
  [[nodiscard]] std::optional<int> reap() const;
  /// Readable once the process has ended.
  [[nodiscard]] const Fd& descriptor() const { return descriptor_; }

 private:
  Process(pid_t id, Fd descriptor) : id_(id), descriptor_(std::move(descriptor)) {}
  pid_t id_;
  Fd descriptor_;
};

/// Sets up a long-running program: call it before the first thread starts.
void prepare_service();
/// Whether SIGINT, SIGTERM or SIGHUP came within the limit. Needs `prepare_service`.
bool wait_for_stop_signal(Duration limit);
/// With `reload`, SIGHUP calls that and stops nothing.
void wait_for_stop_signal(const std::function<void()>& reload = {});

/// Runs a command to its end, and returns what it printed. Throws if it fails, or takes longer than the
/// limit.
std::string output_of(Command command, Duration limit);

}  // namespace tbhub
