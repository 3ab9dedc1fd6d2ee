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

/// Returns a variable's value, or an empty text if it is not set.
std::string environment(const std::string& name);
/// Returns all variables, as `NAME=value` pairs.
Strings whole_environment();
/// Returns a path in the folder above this program's, where `deploy/setup` installs things.
Path beside_program(const Path& relative);
/// Looks for a program in `PATH`, unless its name has a slash. Returns an empty path if it cannot be run.
Path find_program(const std::string& name);
std::string host_name();
/// How many cores this process may keep busy, by its affinity and its control group's quota.
std::size_t usable_cores();
/// Lowers the calling thread's priority for good, so that its bulk work holds up nobody's request.
void lower_thread_priority();

struct Account {
  uid_t uid;
  gid_t gid;
  Path home;
};
std::optional<Account> find_account(const std::string& name);
std::optional<Account> find_account(uid_t uid);

struct Command {
  /// The first argument is the program's path.
  Strings arguments;
  /// If set, this is the program's path, and the first argument is only its name.
  Path program;
  /// `NAME=value` pairs. If absent, the child inherits this process's environment.
  std::optional<Strings> environment;
  Path directory = "/";
  /// This descriptor gives standard input, which is otherwise empty.
  int input = -1;
  /// This descriptor takes standard output and error, which are otherwise dropped.
  int output = -1;
  /// If set, this descriptor takes standard error in place of `output`.
  int errors = -1;
  /// The child gets this descriptor as number 3.
  int shared = -1;
  std::optional<Account> account;
  /// Runs in the child just before the program, where only system calls are safe. Returning false ends the
  /// child.
  std::function<bool()> prepare;
  /// The child gets this signal when the thread that started it ends.
  int orphan_signal = 0;
};

/// A process, held by a descriptor so that a signal can never reach another with the same number.
class Process {
 public:
  /// Runs a command in a session of its own, out of reach of the terminal's Ctrl-C.
  static Process spawn(const Command& command);
  static std::optional<Process> attach(pid_t pid);

  /// Do not send signals by this ID: once the process has ended, another may get the number.
  [[nodiscard]] pid_t id() const { return id_; }
  void signal(int number) const;
  [[nodiscard]] bool wait_for_exit(Duration limit) const;
  /// Collects an ended child's exit code, or 128 plus its signal. Returns nothing for a process that is not
  /// an ended child.
  [[nodiscard]] std::optional<int> reap() const;
  /// The descriptor becomes readable when the process ends.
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
/// Waits without a limit. If `reload` is given, SIGHUP calls it and does not end the wait.
void wait_for_stop_signal(const std::function<void()>& reload = {});

/// Runs a command to its end, and returns its standard output. Throws if the command fails or takes longer
/// than the limit.
std::string output_of(Command command, Duration limit);

}  // namespace tbhub
