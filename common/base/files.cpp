#include "common/base/files.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <utf8.h>

#include <array>
#include <fstream>

#include "common/base/crypto.hpp"
#include "common/base/error.hpp"
#include "common/base/process.hpp"
#include "common/base/text.hpp"

namespace tbhub {

Fd::~Fd() {
  if (fd_ >= 0) close(fd_);
}

std::string Fd::proc_path() const { return fmt::format("/proc/self/fd/{}", fd_); }

Fd open_file(const Path& path, int flags, mode_t mode) {
  Fd file(open(path.c_str(), flags | O_CLOEXEC, mode));
  if (!file) throw_errno("cannot open " + path.string());
  return file;
}

std::string read_at(const Fd& file, std::int64_t offset, std::size_t length) {
  std::string bytes(length, '\0');
  std::size_t filled = 0;
  while (filled < length) {
    const ssize_t count =
        pread(file.get(), &bytes[filled], length - filled, offset + static_cast<off_t>(filled));
    if (count == 0) break;
    if (count < 0 && errno != EINTR) throw_errno("cannot read");
    if (count > 0) filled += static_cast<std::size_t>(count);
  }
  bytes.resize(filled);
  return bytes;
}

void write_at(const Fd& file, std::int64_t offset, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = pwrite(file.get(), bytes.data(), bytes.size(), offset);
    if (count < 0 && errno != EINTR) throw_errno("cannot write");
    if (count > 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
      offset += count;
    }
  }
}

void truncate_file(const Fd& file, std::int64_t length) {
  if (ftruncate(file.get(), length) != 0) throw_errno("cannot shorten a file");
}

std::string file_version(const Path& file) {
  struct stat status{};
  if (stat(file.c_str(), &status) != 0) return "none";
  return fmt::format("{}:{}.{}", status.st_size, status.st_mtim.tv_sec, status.st_mtim.tv_nsec);
}

std::string boot_id() {
  std::string id = "unknown";
  std::ifstream("/proc/sys/kernel/random/boot_id") >> id;
  return id;
}

Fd memory_file(std::string_view content) {
  Fd file(memfd_create("tbhub", MFD_CLOEXEC));
  if (!file) throw_errno("cannot make a file in memory");
  write_at(file, 0, content);
  return file;
}

std::string read_file(const Path& path, std::size_t max_bytes) {
  const Fd file = open_file(path, O_RDONLY);
  std::string content;
  std::array<char, 16384> buffer{};
  while (const ssize_t count = read(file.get(), buffer.data(), buffer.size())) {
    if (count < 0 && errno != EINTR) throw_errno("cannot read " + path.string());
    if (count > 0) content.append(buffer.data(), static_cast<std::size_t>(count));
    if (content.size() > max_bytes) {
      throw std::system_error(EFBIG, std::generic_category(),
                              fmt::format("{} is over {} bytes", path.string(), max_bytes));
    }
  }
  return content;
}

std::string read_secret_file(const Path& path) {
  std::string content = read_file(path);
  if (utf8::starts_with_bom(content.begin(), content.end())) content.erase(0, sizeof utf8::bom);
  return std::string(trim(content));
}

std::string read_or_create_secret(const Path& path) {
  if (!std::filesystem::exists(path)) replace_file(path, random_secret() + "\n", Durability::Synced);
  return read_secret_file(path);
}

void replace_file(const Path& path, std::string_view content, Durability durability, mode_t mode) {
  const Path draft = fmt::format("{}.{}.new", path.string(), gettid());
  const Fd file = open_file(draft, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW, mode);
  try {
    write_at(file, 0, content);
    if (fchmod(file.get(), mode) != 0 || (durability == Durability::Synced && fsync(file.get()) != 0) ||
        rename(draft.c_str(), path.c_str()) != 0) {
      throw_errno("cannot finish a file");
    }
  } catch (const std::system_error& error) {
    unlink(draft.c_str());
    throw std::system_error(error.code(), "cannot write " + path.string());
  }
}

void update_file(const Path& path, std::string_view content, Durability durability, mode_t mode) {
  const Fd known(open(path.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (!known || read_at(known, 0, content.size() + 1) != content)
    replace_file(path, content, durability, mode);
}

bool is_disk_full(const Path& path) {
  constexpr std::uint64_t kLeastRoom = 256 * kKiB;
  struct statvfs disk{};
  if (statvfs(path.c_str(), &disk) != 0) return false;
  return disk.f_bavail * disk.f_frsize < kLeastRoom || (disk.f_files > 0 && disk.f_favail == 0);
}

void make_private_directory(const Path& path) {
  std::filesystem::create_directories(path);
  std::filesystem::permissions(path, std::filesystem::perms::owner_all);
}

void make_readable_directory(const Path& path) {
  if ((mkdir(path.c_str(), 0755) != 0 && errno != EEXIST) || chmod(path.c_str(), 0755) != 0) {
    throw_errno("cannot make " + path.string());
  }
}

Fd try_lock(const Path& path) {
  Fd file = open_file(path, O_RDWR | O_CREAT);
  if (flock(file.get(), LOCK_EX | LOCK_NB) == 0) return file;
  if (errno != EWOULDBLOCK) throw_errno("cannot lock " + path.string());
  return {};
}

Path home_directory() {
  std::string home = environment("HOME");
  if (!home.empty()) return home;
  const std::optional<Account> account = find_account(geteuid());
  return account ? account->home : "/";
}

Path user_state_directory() {
  const std::string state = environment("XDG_STATE_HOME");
  return (state.empty() ? home_directory() / ".local/state" : Path(state)) / "tbhub";
}

}  // namespace tbhub
