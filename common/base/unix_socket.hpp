#pragma once

#include "common/base/files.hpp"

namespace tbhub {

/// Takes the place of whatever has that name. The path may be of any length.
Fd listen_at(const Path& path, int type, mode_t mode);

/// One `sendmsg`, with a descriptor unless `attached` is negative. Returns its result.
ssize_t send_attached(const Fd& socket, std::string_view bytes, int attached);

}  // namespace tbhub
