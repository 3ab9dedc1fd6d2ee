#include "common/base/error.hpp"

#include <algorithm>
#include <array>
#include <cerrno>
#include <system_error>

namespace tbhub {

bool is_transient(const std::exception& error) {
  if (const auto* ours = dynamic_cast<const Error*>(&error))
    return ours->code() == Code::Unavailable || ours->code() == Code::DeadlineExceeded;
  const auto* system = dynamic_cast<const std::system_error*>(&error);
  if (system == nullptr) return false;
  constexpr std::array kTransient{EAGAIN, ECONNREFUSED, ECONNRESET, EDQUOT,   EMFILE,
                                  ENFILE, ENOMEM,       ENOSPC,     ETIMEDOUT};
  return std::ranges::any_of(kTransient,
                             [&](int number) { return system->code() == static_cast<std::errc>(number); });
}

void throw_errno(const std::string& doing) { throw std::system_error(errno, std::generic_category(), doing); }

}  // namespace tbhub
