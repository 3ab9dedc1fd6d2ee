#include "master/config/storage.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxPathBytes = 4095;

std::string required_path(const Setting& setting) {
  std::ignore = setting.required_text();
  return setting.absolute_paths().front();
}

Storage object_storage(const std::string& root) {
  const std::string scheme = protocol::split_uri(root).value().scheme;
  return {.type = scheme == "gs" ? "gcs" : scheme, .root = root};
}

/// Only the operator's stores say how a bucket is reached, so an experiment's own keys are not kept.
Storage read_object_storage(const Setting& section, const std::string& scheme) {
  section.allow_keys({"type", "bucket", "container", "prefix", "endpoint_url", "access_key", "secret_key",
                      "connection_string", "account_url", "credential"},
                     {"save_experiment_best", "save_trial_best", "save_trial_latest"});
  const std::string bucket = section[scheme == "azure" ? "container" : "bucket"].required_text();
  return object_storage(
      normal_uri(fmt::format("{}://{}/{}", scheme, bucket, section["prefix"].text()), section));
}

}  // namespace

std::string read_uri(const Setting& setting) { return normal_uri(setting.required_text(), setting); }

std::string normal_uri(std::string uri, const Setting& origin) {
  constexpr std::string_view kFileScheme = "file://";
  if (lower(uri).starts_with(kFileScheme)) uri.erase(0, kFileScheme.size());
  if (uri.size() > kMaxPathBytes) origin.fail(fmt::format("the path is over {} bytes long", kMaxPathBytes));
  if (uri.starts_with('/')) return normal_path(uri);
  const std::optional<protocol::ObjectUri> parts = protocol::split_uri(uri);
  if (!parts) origin.fail(fmt::format("{} is relative; give an absolute path", quote(uri)));
  const std::string scheme = normal_scheme(parts->scheme);
  if (scheme.empty()) {
    origin.fail(
        fmt::format("the scheme {} is not supported; give a path, or an s3://, gs://, oss:// or azure:// URI",
                    quote(parts->scheme + "://")));
  }
  // The bucket is not quoted: people put a key and a secret there.
  if (parts->bucket.empty() || parts->bucket.starts_with('.') ||
      lower(parts->bucket).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_$") !=
          std::string::npos) {
    origin.fail(fmt::format(
        "expected {}://BUCKET/PREFIX, with no pattern, port or login in the bucket's name", scheme));
  }
  if (contains(split(parts->key, '/'), "..")) origin.fail("a store has no '..'; write the prefix out");
  return scheme + ":/" + normal_path(parts->bucket + "/" + parts->key);
}

std::string normal_scheme(std::string_view scheme) {
  std::string name = lower(scheme);
  if (name == "gcs") return "gs";
  if (name == "az") return "azure";
  return contains(Strings{"s3", "gs", "oss", "azure"}, name) ? name : "";
}

std::optional<std::string> host_path_of(const std::string& container_path,
                                        const std::vector<protocol::Mount>& mounts) {
  const protocol::Mount* deepest = nullptr;
  for (const protocol::Mount& mount : mounts) {
    if (!is_within(container_path, mount.container_path)) continue;
    if (deepest == nullptr || mount.container_path.size() >= deepest->container_path.size()) deepest = &mount;
  }
  if (deepest == nullptr) return std::nullopt;
  return normal_path(deepest->host_path + "/" + container_path.substr(deepest->container_path.size()));
}

Storage read_storage(const Setting& section, const std::vector<protocol::Mount>& mounts) {
  if (!section.present()) return {};
  if (!section.is_map()) {
    const std::string root = read_uri(section);
    return root.starts_with('/') ? Storage{.type = "shared_fs", .path = root, .root = root}
                                 : object_storage(root);
  }
  if (const std::string scheme = normal_scheme(section["type"].text()); !scheme.empty())
    return read_object_storage(section, scheme);
  section.allow_keys({"type", "host_path", "storage_path", "container_path"},
                     {"propagation", "checkpoint_path", "tensorboard_path", "save_experiment_best",
                      "save_trial_best", "save_trial_latest", "base_path"});
  Storage storage{
      .type = section["type"].choice({"shared_fs", "directory", "s3", "gcs", "oss", "azure"}, "shared_fs")};
  if (storage.type == "directory") {
    storage.path = required_path(section["container_path"]);
    storage.root = host_path_of(storage.path, mounts).value_or(storage.path);
    return storage;
  }
  storage.path = required_path(section["host_path"]);
  const std::string inner = section["storage_path"].text();
  storage.root = normal_path(inner.starts_with('/') ? inner : join_path(storage.path, inner));
  if (!is_within(storage.root, storage.path)) section["storage_path"].fail("it must stay inside host_path");
  return storage;
}

}  // namespace tbhub::master
