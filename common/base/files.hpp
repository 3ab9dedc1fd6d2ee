#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>
#include <utility>

/// Failures here are `std::system_error`s that name the file.
namespace tbhub {

using Path = std::filesystem::path;

/// Owns a file descriptor.
class Fd {
 public:
  Fd() = default;
  explicit Fd(int fd) : fd_(fd) {}
  Fd(Fd&& other) noexcept : fd_(std::exchange(other.fd_, -1)) {}
  Fd& operator=(Fd&& other) noexcept {
    std::swap(fd_, other.fd_);
    return *this;
  }
  ~Fd();

  [[nodiscard]] int get() const { return fd_; }
  explicit operator bool() const { return fd_ >= 0; }
  /// A short path to the open file, which needs no access to the folders above it.
  [[nodiscard]] std::string proc_path() const;

 private:
  int fd_ = -1;
};

Fd open_file(const Path& path, int flags, mode_t mode = 0600);
/// Reads `length` bytes from `offset`, or fewer if the file ends first.
std::string read_at(const Fd& file, std::int64_t offset, std::size_t length);
void write_at(const Fd& file, std::int64_t offset, std::string_view bytes);

void truncate_file(const Fd& file, std::int64_t length);

/// Returns a text that changes when the file is written or replaced. The text holds no white space.
std::string file_version(const Path& file);
/// Identifies this boot of the machine. What was written during another boot and never synced may be lost.
std::string boot_id();

/// Makes a file that exists only in memory.
Fd memory_file(std::string_view content);

std::string read_file(const Path& path, std::size_t max_bytes = std::size_t{1024} * 1024);
/// Returns the file's content without a byte order mark or surrounding white space.
std::string read_secret_file(const Path& path);
/// Returns the secret in a file. A missing file is first created with a random secret.
std::string read_or_create_secret(const Path& path);

enum class Durability : std::uint8_t { Cached, Synced };
/// Replaces a file atomically: readers see the old content or the new, never a part.
void replace_file(const Path& path, std::string_view content, Durability durability, mode_t mode = 0600);

/// Calls `replace_file` unless the file has that content already, so an unchanged file needs no free disk
/// space.
void update_file(const Path& path, std::string_view content, Durability durability, mode_t mode = 0600);
/// Whether the path's filesystem has no room left for a small file.
bool is_disk_full(const Path& path);

/// Makes a folder and its parents. Only the owner may enter the folder itself.
void make_private_directory(const Path& path);
/// Makes a folder that anyone may read, whatever the umask.
void make_readable_directory(const Path& path);
/// Takes an exclusive lock, which ends with the descriptor or the process. Returns an empty `Fd` if the lock
/// is taken.
Fd try_lock(const Path& path);

Path home_directory();
/// Returns `~/.local/state/tbhub`, or `$XDG_STATE_HOME/tbhub` if that variable is set.
Path user_state_directory();

}  // namespace tbhub
