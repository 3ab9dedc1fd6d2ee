#include "master/jobs/job_request.hpp"

#include <nlohmann/json.hpp>

#include "master/config/storage.hpp"
#include "master/config/values.hpp"

namespace tbhub::master {
namespace {

constexpr std::size_t kMaxJobArgumentBytes = 100 * kKiB;
constexpr std::size_t kMaxPackages = 100;
constexpr std::size_t kMaxJobMounts = 64;

std::string read_mount(const Setting& setting) {
  std::ignore = setting.required_text();
  std::string path = setting.absolute_paths().front();
  if (contains(Strings{"/", "/tmp"}, path) ||
      is_within_any(path, {"/tbhub", "/proc", "/sys", "/dev", "/tmp/tensorboard"}))
    setting.fail(fmt::format("the job needs {} for itself; keep your files in another folder", quote(path)));
  return path;
}

RankGroup read_rank_group(const Setting& body, const ContainerDefaults& fallback) {
  RankGroup group{.count = body["replicas"].integer(1, 1, kMaxRanks),
                  .image = read_image(body["image"], ""),
                  .module = read_module(body["module"]),
                  .packages = read_packages(body["packages"]),
                  .environment = read_environment(body["environment"]),
                  .cpus = body["cpus"].number(fallback.cpus, 0.01, 4096),
                  .memory_bytes = body["memory"].size(fallback.memory, kLeastMemory),
                  .gpus = body["gpus"].integer(0, 0, 1024)};
  (group.module.empty() ? group.command : group.arguments) = read_arguments(body["command"]);
  if (group.module.empty() && !group.packages.empty())
    body["module"].fail("name the module of the packages to run");
  if (group.module.empty() && (group.command.empty() || group.command.front().empty()))
    body["command"].fail(R"(give the program and its arguments, such as ["python3", "train.py"])");
  return group;
}

}  // namespace

Strings read_arguments(const Setting& list) {
  Strings arguments = list.texts();
  if (join(arguments, " ").size() > kMaxJobArgumentBytes)
    list.fail(fmt::format("keep them under {}", format_size(kMaxJobArgumentBytes)));
  return arguments;
}

Strings read_packages(const Setting& list) {
  Strings uris;
  for (const Setting& item : list.items()) {
    if (uris.size() == kMaxPackages) list.fail(fmt::format("give up to {}", kMaxPackages));
    const std::string_view uri = uris.emplace_back(read_uri(item));
    if (!uri.ends_with(".tar.gz") && !uri.ends_with(".whl") && !uri.ends_with(".zip"))
      item.fail("expected a Python package's file, ending in .tar.gz, .zip or .whl");
  }
  return uris;
}

std::string read_module(const Setting& setting) {
  std::string name = read_display_name(setting);
  if (lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789._-") != std::string::npos)
    setting.fail("expected a Python module's name, such as trainer.task");
  return name;
}

Duration read_timeout(const Setting& setting, Duration fallback, const Policy& policy) {
  const Duration most = policy.jobs.max_runtime;
  const Duration asked = setting.duration({});
  if (most > 0s && asked > most)
    setting.fail("it is over the master's jobs.max_runtime, " + format_duration(most));
  if (asked > 0s) return asked;
  return most > 0s && (fallback == 0s || most < fallback) ? most : fallback;
}

JobRequest read_job_request(const Setting& body, const Policy& policy) {
  body.allow_keys({"experiment", "experimentId",   "workspace",    "workspaceId", "name",
                   "labels",     "command",        "image",        "params",      "environment",
                   "replicas",   "cpus",           "memory",       "gpus",        "timeout",
                   "output",     "logs",           "workDir",      "mounts",      "packages",
                   "module",     "serviceAccount", "resourcePool", "agent",       "priority"});
  const auto uri_of = [](const Setting& setting) { return setting.text().empty() ? "" : read_uri(setting); };
  JobRequest request{.spec = {.params = dump_json(read_object(body["params"])),
                              .groups = {read_rank_group(body, policy.defaults)},
                              .timeout = read_timeout(body["timeout"], {}, policy),
                              .pool = body["resourcePool"].text(),
                              .agent_id = body["agent"].text(),
                              .priority = body["priority"].integer(policy.default_priority, 1, 99),
                              .service_account = read_display_name(body["serviceAccount"])},
                     .name = read_display_name(body["name"]),
                     .labels = read_labels(body["labels"]),
                     .output = uri_of(body["output"]),
                     .logs = uri_of(body["logs"])};
  Strings& mounts = request.spec.mounts;
  for (const Setting& item : body["mounts"].items()) {
    if (mounts.size() == kMaxJobMounts) body["mounts"].fail(fmt::format("give up to {}", kMaxJobMounts));
    if (std::string path = read_mount(item); !contains(mounts, path)) mounts.push_back(std::move(path));
  }
  if (!body["workDir"].text().empty()) {
    request.spec.work_dir = read_mount(body["workDir"]);
    if (!is_within_any(request.spec.work_dir, mounts)) mounts.push_back(request.spec.work_dir);
  }
  return request;
}

}  // namespace tbhub::master
