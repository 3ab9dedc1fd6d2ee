#include "agent/sync/paths/reading.hpp"

#include <fcntl.h>
#include <fmt/core.h>

#include "common/base/crypto.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {

using protocol::PathState;

protocol::PathStatus read_piece(const protocol::ReadFile& question, const PathRules& rules) {
  const std::string path = join_path(question.root, question.path);
  const ActingAs user(identity_of(rules.account));
  Fd current(open(question.root.c_str(), O_PATH | O_CLOEXEC));
  for (const std::string_view name : split(question.path, '/')) {
    if (current)
      current = Fd(openat(current.get(), std::string(name).c_str(), O_PATH | O_NOFOLLOW | O_CLOEXEC));
  }
  if (!current && errno == ENOENT) return {PathState::Missing};
  if (!current) return {PathState::Unreadable, unreadable_message(path, errno)};
  if (!S_ISREG(status_of(current).st_mode))
    return {PathState::Forbidden, fmt::format("{} is no plain file", quote(path))};
  if (!ResolvedRules(rules).allows(real_path_of(current)))
    return {PathState::Forbidden, forbidden_message(path)};
  const Fd file(open(current.proc_path().c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return {PathState::Unreadable, unreadable_message(path, errno)};
  return {.state = PathState::File,
          .content = base64(read_at(file, question.offset, static_cast<std::size_t>(question.length)))};
}

protocol::PathStatus read_piece(const protocol::ReadFile& question, Bucket& bucket) {
  std::string piece;
  if (!bucket.read(question.path, question.offset, question.length,
                   [&piece](std::string_view bytes) { piece += bytes; }, {}))
    return {PathState::Missing};
  return {.state = PathState::File, .content = base64(piece)};
}

}  // namespace tbhub::agent
