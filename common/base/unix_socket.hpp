#pragma once

#include "common/base/files.hpp"

namespace tbhub {

/// Listens on a unix socket, which replaces any file at the path. The path may be of any length.
Fd listen_at(const Path& path, int type, mode_t mode);

/// Calls `sendmsg` once and returns its result. The descriptor `attached` goes along unless it is negative.
ssize_t send_attached(const Fd& socket, std::string_view bytes, int attached);

}  // namespace tbhub
