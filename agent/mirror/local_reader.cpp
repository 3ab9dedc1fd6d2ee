#include "agent/mirror/local_reader.hpp"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/base/error.hpp"
#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

using protocol::PathState;

constexpr std::size_t kMaxDepth = 64;
constexpr std::size_t kMaxEntries = 5000000;

FileVersion version_of(const struct stat& status) {
  return {status.st_size,
          fmt::format("{}:{}.{}", status.st_ino, status.st_ctim.tv_sec, status.st_ctim.tv_nsec)};
}

struct Entry {
  std::string name;
  unsigned char type;
};

/// One search of a source's tree.
class Walk {
 public:
  Walk(const std::string& root, const Judge& judge, const SourceReader::Filter& wanted)
      : root_(root), judge_(judge), wanted_(wanted) {}

  void enter(const Fd& folder, const std::string& path, const std::string& real_path) {
    if (contains(ancestors_, real_path)) return;  // a link back up
    if (ancestors_.size() == kMaxDepth) {
      listing.problems[path] = fmt::format("{} is more than {} folders deep", quote(full(path)), kMaxDepth);
      return;
    }
    ancestors_.push_back(real_path);
    for (const Entry& entry : entries_of(folder, path)) {
      const std::string child = join_path(path, entry.name);
      if (entry.type == DT_DIR) {
        visit_folder(folder, entry.name, child, join_path(real_path, entry.name));
      } else if (entry.type == DT_LNK || entry.type == DT_UNKNOWN) {
        visit_unknown(folder, entry.name, child);
      } else if (entry.type == DT_REG && wanted_(child)) {
        struct stat status{};
        if (fstatat(folder.get(), entry.name.c_str(), &status, AT_SYMLINK_NOFOLLOW) == 0) {
          listing.files[child] = version_of(status);
        } else {
          note_errno(child);
        }
      } else {
        listing.has_other_files = true;
      }
    }
    ancestors_.pop_back();
  }

  Listing listing;

 private:
  [[nodiscard]] std::string full(const std::string& path) const { return join_path(root_, path); }

  void note_errno(const std::string& path) {
    const int error = errno;
    if (!is_gone(error) && error != ELOOP) listing.problems[path] = unreadable_message(full(path), error);
  }

  std::vector<Entry> entries_of(const Fd& folder, const std::string& path) {
    std::vector<Entry> entries;
    ssize_t count = 0;
    while ((count = getdents64(folder.get(), buffer_.data(), buffer_.size())) > 0) {
      for (ssize_t offset = 0; offset < count;) {
        const auto* entry = reinterpret_cast<const dirent64*>(buffer_.data() + offset);
        offset += entry->d_reclen;
        const std::string_view name = static_cast<const char*>(entry->d_name);
        if (name != "." && name != "..") entries.push_back({std::string(name), entry->d_type});
        if (++seen_ > kMaxEntries) {
          throw Error(Code::ResourceExhausted, "{} holds over {} files; name a folder nearer to the runs",
                      quote(root_), kMaxEntries);
        }
      }
    }
    if (count < 0) note_errno(path);
    return entries;
  }

  void visit_folder(const Fd& parent, const std::string& name, const std::string& path,
                    const std::string& real_path) {
    if (judge_.hides(real_path)) return;
    const Fd folder(openat(parent.get(), name.c_str(), O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC));
    if (folder) {
      enter(folder, path, real_path);
    } else {
      note_errno(path);
    }
  }

  void visit_unknown(const Fd& parent, const std::string& name, const std::string& path) {
    const Fd target(openat(parent.get(), name.c_str(), O_PATH | O_CLOEXEC));
    if (!target) {
      note_errno(path);
      return;
    }
    const struct stat status = status_of(target);
    const bool is_folder = S_ISDIR(status.st_mode);
    if (!is_folder && (!S_ISREG(status.st_mode) || !wanted_(path))) {
      listing.has_other_files = true;
    } else if (const std::string real_path = real_path_of(target); !judge_.allows(real_path)) {
      listing.problems[path] = forbidden_message(full(path));
    } else if (is_folder) {
      visit_folder(target, ".", path, real_path);
    } else {
      listing.files[path] = version_of(status);
    }
  }

  const std::string& root_;
  const Judge& judge_;
  const SourceReader::Filter& wanted_;
  Strings ancestors_;
  std::size_t seen_ = 0;
  std::vector<char> buffer_ = std::vector<char>(32 * kKiB);
};

class LocalFile final : public SourceFile {
 public:
  explicit LocalFile(Fd file) : file_(std::move(file)) {}
  [[nodiscard]] FileVersion version() const override { return version_of(status_of(file_)); }
  [[nodiscard]] std::string read(std::int64_t offset, std::size_t length) const override {
    return read_at(file_, offset, length);
  }

 private:
  Fd file_;
};

class LocalReader final : public SourceReader {
 public:
  LocalReader(std::string root, PathRules rules) : root_(std::move(root)), rules_(std::move(rules)) {}

  Listing list(const Filter& wanted) override {
    // Anew each time: an allowed path may be mounted or made later.
    const Judge& judge = judge_.emplace(rules_);
    Fd folder;
    const protocol::PathStatus status = open_folder(root_, judge, folder);
    if (status.state == PathState::Missing) return {.exists = false};
    if (status.state != PathState::Folder) throw Error(Code::FailedPrecondition, "{}", status.message);
    Walk walk(root_, judge, wanted);
    walk.enter(folder, "", real_path_of(folder));
    return std::move(walk.listing);
  }

  std::unique_ptr<SourceFile> open(const std::string& path) override {
    const std::string full = join_path(root_, path);
    // O_PATH, because opening a pipe or a device for reading could hang or do harm.
    const Fd found(::open(full.c_str(), O_PATH | O_CLOEXEC));
    if (!found && is_gone(errno)) return nullptr;
    if (!found) throw Error(Code::PermissionDenied, "{}", unreadable_message(full, errno));
    if (!judge_ || !judge_->allows(real_path_of(found)))
      throw Error(Code::PermissionDenied, "{}", forbidden_message(full));
    if (!S_ISREG(status_of(found).st_mode)) return nullptr;
    Fd file(::open(found.proc_path().c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw Error(Code::PermissionDenied, "{}", unreadable_message(full, errno));
    return std::make_unique<LocalFile>(std::move(file));
  }

 private:
  std::string root_;
  PathRules rules_;
  std::optional<Judge> judge_;
};

}  // namespace

std::unique_ptr<SourceReader> make_local_reader(std::string folder, PathRules rules) {
  return std::make_unique<LocalReader>(std::move(folder), std::move(rules));
}

}  // namespace tbhub::agent
