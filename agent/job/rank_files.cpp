#include "agent/job/rank_files.hpp"

#include <fcntl.h>
#include <unistd.h>

#include "agent/job/profiling/hook_socket.hpp"
#include "agent/job/profiling/hooks.hpp"
#include "agent/sync/paths/creation.hpp"
#include "common/base/crypto.hpp"
#include "common/base/embedded.hpp"
#include "common/base/error.hpp"
#include "common/base/log.hpp"

namespace tbhub::agent {

std::vector<EmbeddedFile> job_files();

namespace {

constexpr std::int64_t kMaxPackageBytes = 2 * kGiB;
constexpr std::size_t kMaxUnsent = 4;
constexpr mode_t kReadable = 0644;

std::optional<Identity> if_root(const Identity& user) {
  return geteuid() == 0 ? std::optional(user) : std::nullopt;
}

Fd make_subfolders(const Fd& top, std::string_view path, const Identity& owner) {
  Fd folder(fcntl(top.get(), F_DUPFD_CLOEXEC, 0));
  for (const std::string_view name : split(path, '/'))
    folder = make_subfolder(folder, std::string(name), owner);
  return folder;
}

Fd create_file(const Fd& folder, const std::string& name) {
  Fd file(openat(folder.get(), name.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, kReadable));
  if (!file) throw_errno("cannot write in " + quote(real_path_of(folder)));
  fchmod(file.get(), kReadable);
  return file;
}

}  // namespace

Identity job_user(const protocol::UnixAccount& account) {
  const Identity user = identity_of(account).value_or(geteuid() == 0 ? Identity{kNobodyId, kNobodyId}
                                                                     : Identity{geteuid(), getegid()});
  if (user.uid == 0)
    throw Error(Code::PermissionDenied,
                "a job never runs as root; have an admin assign its owner another Unix account");
  return user;
}

void delete_tree(const Path& folder) {
  // Unlike the library's, these two need no descriptor for each level.
  constexpr const char* kScript =
      R"(rm -rf --one-file-system "$0" || { chmod -R u+rwX "$0"; rm -rf --one-file-system "$0"; })";
  try {
    output_of({.arguments = {"/bin/sh", "-c", kScript, folder}, .environment = Strings{"PATH=/usr/bin:/bin"}},
              1h);
  } catch (const std::exception& error) {
    log::warning("cannot delete {}: {}", folder.string(), error.what());
  }
}

protocol::Destination logs_of(const protocol::RankSpec& rank) {
  protocol::Destination logs = rank.logs;
  if (rank.rank > 0) logs.folder = join_path(logs.folder, fmt::format("rank-{}", rank.rank));
  return logs;
}

Fd RankFiles::open_place(const protocol::Destination& place, const std::string& name) const {
  const protocol::AllocationSpec& spec = order_.container;
  const Identity owner = user();
  if (!place.is_path()) {
    make_private_directory(folder_ / "files");
    return make_subfolder(open_file(folder_ / "files", O_PATH), name, owner);
  }
  // A folder that its user named may hold anything, so it takes the right to write there.
  return make_job_folder(place.root, place.folder,
                         {order_.rank.output.folder.empty() ? spec.writable_paths : spec.allowed_paths,
                          context_.state_dir, spec.account},
                         owner);
}

std::string RankFiles::fetch(const protocol::Package& package, std::size_t index,
                             const std::stop_token& stop) const {
  const std::string name(name_of(package.uri));
  std::string path = fmt::format("package-{}/{}", index, name);
  make_readable_directory(folder_ / "control" / folder_of(path));
  const Fd file = open_file(folder_ / "control" / path, O_WRONLY | O_CREAT | O_TRUNC);
  fchmod(file.get(), kReadable);
  std::int64_t size = 0;
  const auto take = [&](std::string_view bytes) {
    write_at(file, size, bytes);
    size += std::ssize(bytes);
  };
  if (!Bucket(context_.rclone, package.store, std::string(folder_of(package.uri)))
           .read(name, 0, kMaxPackageBytes + 1, take, stop))
    throw Error(Code::NotFound, "there is no package {}; stage it first", quote(package.uri));
  if (size > kMaxPackageBytes)
    throw Error(Code::InvalidArgument, "the package {} is over {}; keep data out of it", quote(package.uri),
                format_size(kMaxPackageBytes));
  return path;
}

void RankFiles::fill_control() const {
  const Path control = folder_ / "control";
  make_readable_directory(control);
  for (const EmbeddedFile& file : job_files())
    replace_file(control / file.name, file.content, Durability::Cached, kReadable);
  replace_file(control / kAuthorityName, context_.masters().authority, Durability::Cached, kReadable);
  if (has_hooks()) write_hooks(control / kHooksName);
  const protocol::Store& store = order_.rank.output.store;
  if (order_.rank.writes_to_store && store.prefix.starts_with("gs:") && !store.secret_key.empty())
    replace_file(control / kGoogleKeyName, store.secret_key, Durability::Cached, kReadable);
}

RankPaths RankFiles::prepare(const std::stop_token& stop) const {
  const protocol::RankSpec& rank = order_.rank;
  protocol::AllocationSpec spec = order_.container;
  for (const protocol::Package& package : rank.packages) {
    if (package.uri.starts_with('/')) spec.mounts.push_back({package.uri, package.uri});
  }
  RankPaths paths{.mounts = resolve_mounts(spec, context_.state_dir)};
  const auto show = [&](const std::string& real_path, std::string inside, bool read_only) {
    std::erase_if(paths.mounts,
                  [&inside](const protocol::Mount& mount) { return mount.container_path == inside; });
    paths.mounts.push_back({real_path, inside, read_only});
    return context_.has_containers() ? inside : real_path;
  };
  const auto show_place = [&](const protocol::Destination& place, const Fd& folder, const std::string& name) {
    // Where Vertex AI mounts buckets.
    if (place.root.starts_with("gs://"))
      show(real_path_of(folder), normal_path("/gcs/" + place.uri().substr(place.root.find('/'))), false);
    return show(real_path_of(folder), place.is_path() ? place.uri() : "/tbhub/" + name, false);
  };

  const Fd output = open_place(rank.output, "output");
  paths.output = show_place(rank.output, output, "output");
  for (const char* name : {"model", "checkpoints"}) {
    protocol::Destination inner = rank.output;
    inner.folder = join_path(inner.folder, name);
    std::ignore = inner.is_path() ? open_place(inner, name) : make_subfolder(output, name, user());
  }
  // Whichever rank comes first, the job's user must get the folder above the ranks' own.
  if (rank.rank > 0 && rank.logs.is_path()) std::ignore = open_place(rank.logs, "logs");
  const Fd logs = open_logs();
  paths.logs = show_place(logs_of(rank), logs, "logs");
  show(real_path_of(logs), std::string(kJobLogsMount), false);

  fill_control();
  paths.control = show(folder_ / "control", "/tbhub/control", true);
  if (has_hooks()) {
    paths.hook_sockets = short_path_of(hook_folder());
    show(make_hook_folder(), paths.hook_sockets, false);
  }
  for (const protocol::Package& package : rank.packages)
    paths.packages.push_back(package.uri.starts_with('/')
                                 ? package.uri
                                 : join_path(paths.control, fetch(package, paths.packages.size(), stop)));
  return paths;
}

protocol::RankSpec RankFiles::latest() const {
  const Lock lock(mutex_);
  return latest_;
}

bool RankFiles::renew(const protocol::RunJob& order) {
  const Lock lock(mutex_);
  if (order.rank.logs.store == latest_.logs.store && order.rank.output.store == latest_.output.store)
    return false;
  latest_ = order.rank;
  return true;
}

std::vector<Uploader::Target> RankFiles::upload_targets() const {
  std::vector<Uploader::Target> targets;
  const protocol::RankSpec rank = latest();
  for (const auto& [place, name] : {std::pair(logs_of(rank), "logs"), {rank.output, "output"}}) {
    if (!place.is_path())
      targets.push_back(
          {folder_ / "files" / name, std::make_shared<Bucket>(context_.rclone, place.store, place.uri())});
  }
  return targets;
}

Path RankFiles::make_hook_folder() const {
  make_subfolder(open_file(folder_, O_PATH), hook_folder().filename(), user());
  return hook_folder();
}

Fd RankFiles::create_in(const Fd& top, const std::string& path) const {
  const Identity owner = user();
  const ActingAs acting(if_root(owner));
  return create_file(make_subfolders(top, folder_of(path), owner), std::string(name_of(path)));
}

std::int64_t RankFiles::add_to_logs(const std::string& path, const std::function<void(const Fd&)>& fill,
                                    const std::stop_token& stop) const {
  const protocol::Destination logs = latest().logs;
  if (!logs.is_path()) {
    const Fd file = open_file(folder_ / "outgoing", O_RDWR | O_CREAT | O_TRUNC);
    std::filesystem::remove(folder_ / "outgoing");
    fill(file);
    Bucket(context_.rclone, logs.store, logs.uri()).write(path, file, stop);
    return status_of(file).st_size;
  }
  const Identity owner = user();
  const Fd top = open_place(logs, "logs");
  const ActingAs acting(if_root(owner));
  const Fd folder = make_subfolders(top, folder_of(path), owner);
  const std::string draft = "." + random_uuid();
  const Fd file = create_file(folder, draft);
  try {
    fill(file);
    if (renameat(folder.get(), draft.c_str(), folder.get(), std::string(name_of(path)).c_str()) != 0)
      throw_errno("cannot write " + quote(path));
  } catch (...) {
    unlinkat(folder.get(), draft.c_str(), 0);
    throw;
  }
  return status_of(file).st_size;
}

Path RankFiles::set_aside() const {
  Path kept = context_.state_dir / "unsent" / folder_.filename();
  make_private_directory(kept.parent_path());
  std::multimap<time_t, Path, std::greater<>> earlier;
  for (const auto& entry : std::filesystem::directory_iterator(kept.parent_path()))
    earlier.emplace(status_of(open_file(entry.path(), O_PATH)).st_ctime, entry.path());
  for (std::size_t count = 1; const auto& [time, folder] : earlier) {
    if (++count > kMaxUnsent) delete_tree(folder);
  }
  std::filesystem::rename(folder_ / "files", kept);
  return kept;
}

}  // namespace tbhub::agent
