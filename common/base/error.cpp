#include "common/base/error.hpp"

#include <cerrno>
#include <system_error>

namespace tbhub {

void throw_errno(const std::string& doing) { throw std::system_error(errno, std::generic_category(), doing); }

}  // namespace tbhub
