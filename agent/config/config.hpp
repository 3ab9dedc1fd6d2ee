#pragma once

#include <optional>

#include "agent/drivers/driver.hpp"
#include "common/base/files.hpp"
#include "common/base/log.hpp"
#include "common/base/setting.hpp"
#include "common/base/unsafe_choice.hpp"
#include "common/http/url.hpp"

namespace tbhub::agent {

struct JobSettings {
  /// What the ranks' limits may add up to. Zero means that the agent takes no jobs.
  double cpus = 0;
  Strings gpus;
  std::string network;
  std::int64_t disk_bytes = 100 * kGiB;
};

/// A volume claim, and the path by which users name its files.
struct ClaimMount {
  std::string claim;
  std::string path;
};

struct KubernetesSettings {
  /// Empty means the credentials of the pod that the agent runs in.
  Path kubeconfig;
  std::string context;
  /// Empty means the namespace of the credentials.
  std::string name_space;
  std::string sidecar_image;
  std::int64_t sidecar_memory = 512 * kMiB;
  std::vector<ClaimMount> volumes;
  /// A claim on which boards keep their copies of the logs and their indexes between pods, or empty.
  std::string cache_claim;
  /// The cluster gives each pod its user ID, as OpenShift does, and refuses a pod that names another.
  bool has_assigned_ids = false;
  /// The template is kept as JSON.
  std::string pod_template = "{}";
};

struct Config {
  /// There is at least one master.
  std::vector<http::Address> masters;
  std::string id;
  std::string token;
  /// The master knows the agent by this key once it has enrolled. Empty means the key in the state directory.
  std::string key;
  std::string pool = "default";
  Path state_dir;
  log::Options log;
  /// The name of a driver, or `kubernetes`.
  std::string runtime = "docker";
  std::string docker_socket = "/var/run/docker.sock";
  /// The Python of the runtimes that use no image. Empty means the one that `deploy/setup` made, or else
  /// `python3`.
  std::string python;
  /// What boards' reservations may add up to. Zero means all that the machine has.
  std::int64_t memory_bytes = 0;
  /// The most that the copies of sources may take.
  std::int64_t cache_bytes = 20 * kGiB;
  /// Empty means the one that `deploy/setup` installed, or else the one in `PATH`.
  std::string rclone;
  /// How many launchers wait for boards.
  int warm_pool = 2;
  JobSettings jobs;
  KubernetesSettings kubernetes;
  std::optional<http::Address> metrics;
  Strings shared_roots;
  Strings local_roots{"/"};
  http::Address gateway;
  /// Where the master reaches the gateway, if not at the address that the link comes from.
  std::string gateway_host;
};

/// Throws an `Error` that names the file, line and key at fault.
Config read_config(const Setting& document);
std::vector<UnsafeChoice> unsafe_choices(const Config& config);
/// The result has no `cluster_id` yet.
DriverSettings driver_settings(const Config& config);

}  // namespace tbhub::agent
