#include "agent/drivers/kubernetes/pod_watch.hpp"

#include <nlohmann/json.hpp>

#include "agent/drivers/kubernetes/pod_spec.hpp"
#include "common/base/pause.hpp"
#include "common/base/thread.hpp"

namespace tbhub::agent::kubernetes {
namespace {

constexpr Duration kRetryInterval = 1s;
constexpr int kPageSize = 250;

}  // namespace

PodWatch::PodWatch(Api& api, const std::string& owner, Changed changed)
    : api_(api),
      path_(fmt::format("{}?labelSelector={}", api.path_of("pods"),
                        http::percent_encode(fmt::format("{}={}", kOwnerLabel, owner)))),
      changed_(std::move(changed)) {
  list({});
  thread_ = start_loop("the watch of pods", [this](const std::stop_token& stop) { follow(stop); });
}

void PodWatch::take(const Json& pod, bool is_gone) {
  const std::string id = pod.at("metadata").at("labels").value(kAllocationLabel, "");
  if (!protocol::is_valid_name(id)) return;
  if (is_gone) {
    known_.erase(id);
  } else {
    known_.insert(id);
  }
  changed_(id, is_gone ? Json() : pod);
}

void PodWatch::list(const std::stop_token& stop) {
  std::set<std::string> unseen = known_;
  for (std::string next; version_.empty();) {
    const Json page =
        api_.get(fmt::format("{}&limit={}&continue={}", path_, kPageSize, http::percent_encode(next)), stop);
    for (const Json& pod : page.at("items")) {
      take(pod, false);
      unseen.erase(pod.at("metadata").at("labels").value(kAllocationLabel, ""));
    }
    next = page.at("metadata").value("continue", "");
    if (next.empty()) version_ = page.at("metadata").at("resourceVersion");
  }
  for (const std::string& id : unseen) {
    known_.erase(id);
    changed_(id, nullptr);
  }
}

void PodWatch::follow(const std::stop_token& stop) {
  const auto on_event = [this](const Json& event) {
    const Json& pod = event.at("object");
    if (event.at("type") != "BOOKMARK") take(pod, event.at("type") == "DELETED");
    version_ = pod.at("metadata").at("resourceVersion");
  };
  std::string last_problem;
  for (Time began; pause(stop, std::max<Duration>(began + kRetryInterval - now(), {}));) {
    began = now();
    try {
      if (version_.empty()) list(stop);
      api_.watch(fmt::format("{}&resourceVersion={}", path_, http::percent_encode(version_)), on_event, stop);
      last_problem.clear();
    } catch (const std::exception& error) {
      // A database that was restored has not come as far as that version.
      const bool is_ahead =
          std::string_view(error.what()).find("Too large resource version") != std::string_view::npos;
      if (!is_transient(error) || is_ahead) version_.clear();
      if (!stop.stop_requested() && std::exchange(last_problem, error.what()) != error.what())
        log::warning("cannot watch the pods: {}; trying again", error.what());
    }
  }
}

}  // namespace tbhub::agent::kubernetes
