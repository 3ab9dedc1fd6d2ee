#include "agent/drivers/sandbox/syscall_filter.hpp"

#include <sched.h>
#include <seccomp.h>
#include <sys/socket.h>

#include <memory>

#include "common/base/error.hpp"
#include "common/base/files.hpp"
#include "common/base/text.hpp"

namespace tbhub::agent {

std::string compile_syscall_filter() {
  const std::unique_ptr<void, decltype(&seccomp_release)> filter(seccomp_init(SCMP_ACT_ALLOW),
                                                                 seccomp_release);
  const auto require = [](int result) {
    if (result != 0)
      throw Error(Code::Internal, "cannot make the sandbox's seccomp filter: error {}", -result);
  };
  const auto refuse = [&](std::initializer_list<int> calls) {
    for (const int call : calls) require(seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(EPERM), call, 0));
  };
  // The agent finds, measures and kills a board by its process group, so no process may leave that.
  refuse({SCMP_SYS(setpgid), SCMP_SYS(setsid)});
  // The kernel's keyrings may hold the agent's Kerberos tickets, and no namespace hides them.
  refuse({SCMP_SYS(add_key), SCMP_SYS(keyctl), SCMP_SYS(request_key)});
  refuse({SCMP_SYS(bpf), SCMP_SYS(io_uring_setup), SCMP_SYS(perf_event_open), SCMP_SYS(ptrace),
          SCMP_SYS(setns), SCMP_SYS(syslog), SCMP_SYS(unshare), SCMP_SYS(userfaultfd)});
  const scmp_arg_cmp makes_user_namespace{0, SCMP_CMP_MASKED_EQ, CLONE_NEWUSER, CLONE_NEWUSER};
  require(
      seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, &makes_user_namespace));
  // A filter cannot read the flags of clone3. On this error the C library uses clone.
  require(seccomp_rule_add(filter.get(), SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0));
  // A vsock reaches a virtual machine's host from any network namespace.
  const scmp_arg_cmp is_vsock{0, SCMP_CMP_MASKED_EQ, UINT32_MAX, AF_VSOCK};
  require(seccomp_rule_add_array(filter.get(), SCMP_ACT_ERRNO(EPERM), SCMP_SYS(socket), 1, &is_vsock));
  const Fd program = memory_file("");
  require(seccomp_export_bpf(filter.get(), program.get()));
  return read_at(program, 0, 64 * kKiB);
}

}  // namespace tbhub::agent
