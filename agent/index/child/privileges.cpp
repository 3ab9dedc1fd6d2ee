#include "agent/index/child/privileges.hpp"

#include <grp.h>
#include <sched.h>
#include <seccomp.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <fstream>
#include <memory>

#include "common/base/error.hpp"

namespace tbhub::agent {
namespace {

/// Debian and systemd give this ID to no account, and no board runs as it.
constexpr uid_t kUnprivilegedId = 65530;

constexpr std::array kComputeCalls{
    "brk",         "clock_gettime",   "clock_nanosleep", "close",        "exit",        "exit_group",
    "futex",       "getpid",          "getrandom",       "gettid",       "madvise",     "mmap",
    "mprotect",    "mremap",          "munmap",          "nanosleep",    "pread64",     "read",
    "recvmsg",     "restart_syscall", "rt_sigprocmask",  "rt_sigreturn", "sched_yield", "sendmsg",
    "sigaltstack", "write",           "writev"};
constexpr std::array kServeCalls{
    "accept",          "accept4",  "epoll_ctl",      "epoll_pwait",  "epoll_wait",        "poll",
    "ppoll",           "recvfrom", "rseq",           "rt_sigaction", "sched_getaffinity", "sendto",
    "set_robust_list", "shutdown", "timerfd_settime"};

void check_seccomp(int result) {
  if (result == 0) return;
  throw Error(Code::FailedPrecondition,
              "cannot install a seccomp filter ({}); the agent needs a kernel with seccomp filters",
              std::generic_category().message(-result));
}

void give_up_root() {
  // A root that may not change its IDs has no other rights that the filter would leave to it.
  if (geteuid() != 0 || setgroups(0, nullptr) != 0) return;
  if (setgid(kUnprivilegedId) != 0 || setuid(kUnprivilegedId) != 0) throw_errno("cannot give up root");
}

}  // namespace

void drop_privileges(Rights rights) {
  // If memory runs out, the kernel should end this child before the agent.
  std::ofstream("/proc/self/oom_score_adj") << 1000;
  std::set_new_handler([] { _exit(kOutOfMemoryCode); });
  prctl(PR_SET_NAME, "tbhub-index");
  give_up_root();
  prctl(PR_SET_DUMPABLE, 0);

  // A forbidden call fails but does not kill the process, because libraries try some calls that they can do
  // without.
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ERRNO(EPERM)),
                                                                 seccomp_release);
  if (!filter) check_seccomp(-ENOSYS);
  const auto add = [&filter](std::uint32_t action, const char* call,
                             std::initializer_list<scmp_arg_cmp> conditions = {}) {
    // Some architectures lack some of the calls.
    if (const int number = seccomp_syscall_resolve_name(call); number >= 0)
      check_seccomp(
          seccomp_rule_add_array(filter.get(), action, number, conditions.size(), conditions.begin()));
  };
  for (const char* call : kComputeCalls) add(SCMP_ACT_ALLOW, call);
#ifdef __SANITIZE_ADDRESS__
  // UBSan writes an object's type to a pipe to learn whether it is readable, and else reports a false fault.
  for (const char* call : {"pipe", "pipe2"}) add(SCMP_ACT_ALLOW, call);
#endif
  if (rights == Rights::Serve) {
    for (const char* call : kServeCalls) add(SCMP_ACT_ALLOW, call);
    add(SCMP_ACT_ALLOW, "ioctl", {{1, SCMP_CMP_EQ, FIONBIO}});
    add(SCMP_ACT_ALLOW, "clone", {{0, SCMP_CMP_MASKED_EQ, CLONE_THREAD, CLONE_THREAD}});
    // A filter cannot read the flags of `clone3`. On this error, the C library falls back to `clone`.
    add(SCMP_ACT_ERRNO(ENOSYS), "clone3");
  }
  check_seccomp(seccomp_load(filter.get()));
}

}  // namespace tbhub::agent
