#include "cli/uploads/training.hpp"

#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/process.hpp"

namespace tbhub::cli {

Training::Training() {
  sigemptyset(&taken_);
  for (const int number : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2}) {
    // What `nohup` has had ignored stays ignored.
    struct sigaction action{};
    if (sigaction(number, nullptr, &action) == 0 && action.sa_handler != SIG_IGN) sigaddset(&taken_, number);
  }
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  sigaddset(&taken_, SIGCHLD);
  // A closed pipe for this program's own messages must not end the training's parent.
  sigset_t blocked = taken_;
  sigaddset(&blocked, SIGPIPE);
  pthread_sigmask(SIG_BLOCK, &blocked, &original_);
}

void Training::start(const Strings& command) {
  Strings words = command;
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  posix_spawnattr_t attributes{};
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &original_);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
  const int error = posix_spawnp(&child_, arguments.front(), nullptr, &attributes, arguments.data(), environ);
  posix_spawnattr_destroy(&attributes);
  if (error != 0)
    throw Error(Code::NotFound, "cannot run {}: {}", quote(command.front()),
                std::generic_category().message(error));
}

int Training::wait_for_exit() const {
  int status = 0;
  while (waitpid(child_, &status, WNOHANG) == 0) {
    siginfo_t signal{};
    // The terminal sends Ctrl-C to the command too, and a second one would cut its clean-up short.
    const int number = sigwaitinfo(&taken_, &signal);
    const bool is_from_keyboard = signal.si_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    if (number > 0 && number != SIGCHLD && !is_from_keyboard) kill(child_, number);
  }
  return WIFSIGNALED(status) ? kSignalCodes + WTERMSIG(status) : WEXITSTATUS(status);
}

std::optional<int> Training::wait_for_stop(Duration limit) const {
  const timespec timeout{limit / 1s, (limit % 1s) / 1ns};
  const int number = sigtimedwait(&taken_, nullptr, &timeout);
  const bool is_stop = number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
  return is_stop ? std::optional(number) : std::nullopt;
}

}  // namespace tbhub::cli
