#include "agent/sync/cache/mount_history.hpp"

#include <mntent.h>

#include <array>
#include <fstream>

#include "common/base/paths.hpp"

namespace tbhub::agent {
namespace {

/// Returns the deepest of the points above the path, apart from the root, or an empty string.
template <class Points>
std::string_view point_of(std::string_view path, const Points& points) {
  while (path.size() > 1 && !points.contains(path)) path = folder_of(path);
  return path.size() > 1 ? path : "";
}

}  // namespace

const MountHistory::Points& MountHistory::mounted() {
  if (mounted_) return *mounted_;
  mounted_.emplace();
  const std::unique_ptr<FILE, int (*)(FILE*)> table(setmntent("/proc/self/mounts", "re"), endmntent);
  mntent entry{};
  std::array<char, 16384> buffer{};
  while (table && getmntent_r(table.get(), &entry, buffer.data(), buffer.size()) != nullptr) {
    // An automounter's own entry stays while its filesystem is unmounted.
    if (std::string_view(entry.mnt_type) != "autofs") mounted_->emplace(entry.mnt_dir);
  }
  return *mounted_;
}

MountHistory::Points& MountHistory::known() {
  if (known_) return *known_;
  known_.emplace();
  std::ifstream saved(file_);
  for (std::string point; std::getline(saved, point, '\0');) known_->insert(point);
  return *known_;
}

void MountHistory::note_present(std::string_view path) {
  // A file under a missing mount point shows that the files have been moved off that filesystem for good.
  if (const std::string former = missing_for(path); !former.empty()) has_changed_ = known().erase(former) > 0;
  const std::string_view point = point_of(path, mounted());
  if (!point.empty() && known().emplace(point).second) has_changed_ = true;
}

std::string MountHistory::missing_for(std::string_view path) {
  const std::string_view point = point_of(path, known());
  return point.empty() || mounted().contains(point) ? "" : std::string(point);
}

void MountHistory::save() {
  if (!has_changed_) return;
  std::string text;
  for (const std::string& point : known()) text.append(point) += '\0';
  replace_file(file_, text, Durability::Cached);
  has_changed_ = false;
}

}  // namespace tbhub::agent
