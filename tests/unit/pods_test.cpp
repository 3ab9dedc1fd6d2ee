#include <nlohmann/json.hpp>

#include "agent/drivers/kubernetes/kept_cache.hpp"
#include "agent/drivers/kubernetes/pod_spec.hpp"
#include "agent/drivers/kubernetes/pod_status.hpp"
#include "common/http/authority.hpp"
#include "common/http/certificate.hpp"
#include "tests/unit/support.hpp"

namespace tbhub::agent::kubernetes {
namespace {

Config config_with(const std::string& pod_template) {
  return read_config(Setting::from_yaml(R"(
master_host: master
container_runtime: kubernetes
gateway: {port: 8090, advertised_host: agent}
kubernetes:
  sidecar_image: ours
  volumes: [{claim: near, path: /srv/near}, {claim: far, path: /srv/far}]
  pod_template: )" + pod_template,
                                        "agent.yaml"));
}

PodStatus status_with(const std::string& status) {
  return status_of_pod(parse_json(R"({"metadata": {"uid": "u"}, "spec": {}, "status": )" + status + "}"));
}

}  // namespace

TEST_CASE("a board's container gets no cloud role, whatever the template says") {
  const Config config = config_with("{metadata: {annotations: {eks.amazonaws.com/skip-containers: mesh}}}");
  const Json annotations =
      pod_for({.id = "board.1"}, {config, "key", "fingerprint"})["metadata"]["annotations"];
  CHECK(annotations.value("eks.amazonaws.com/skip-containers", "") == "mesh,board");
  CHECK(annotations.value("azure.workload.identity/skip-containers", "") == "board");
}

TEST_CASE(
    "a board's container gets no claim and no secret but its variables, and no template makes it root") {
  const Config config = config_with("{spec: {nodeSelector: {disk: ssd}, securityContext: {runAsUser: 0}}}");
  const PodContext terms{config, "key", "fingerprint"};
  protocol::AllocationSpec spec{
      .id = "board.1", .sources = {{.uri = "/srv/near/run"}}, .environment = {"KEY=hush"}};
  Json pod = pod_for(spec, terms);
  CHECK(
      (pod["spec"]["nodeSelector"]["disk"] == "ssd" && pod["spec"]["securityContext"]["runAsUser"] == 65534));
  for (const std::string& absent : Strings{"hush", terms.token_of("board.1"), "far"})
    CHECK_THAT(dump_json(pod), !says(absent));
  CHECK_THAT(dump_json(pod["spec"]["containers"][0]), !says("near") && !says("token"));
  CHECK_THAT(dump_json(pod["spec"]["containers"][1]), says("/srv/near"));
  CHECK_THAT(dump_json(secret_for(spec, terms, "u")), says("hush"));
  spec.mounts = {{"/srv/near", "/data"}};
  CHECK_THROWS_WITH(pod_for(spec, terms), says("bind_mounts"));
  CHECK_THROWS_WITH(config_with("{spec: {containers: [x]}}"), says("pod_template.spec.containers"));
}

TEST_CASE("a pod's status gives the first cause") {
  const std::string killed =
      R"("containerStatuses": [{"name": "board", "state": {"terminated": {"exitCode": 137, "reason": "OOMKilled"}}}])";
  CHECK(status_with("{" + killed + "}").board_end.value_or(protocol::Ended()).out_of_memory);
  const auto cause = [](const std::string& status) {
    return status_with(status).exit.value_or(protocol::Exit()).message;
  };
  CHECK(cause(R"({"phase": "Failed", "reason": "Evicted", "message": "low on disk", )" + killed + "}") ==
        "its pod was evicted: low on disk");
  CHECK_THAT(
      cause(
          R"({"containerStatuses": [{"name": "board", "image": "i", "state": {"waiting": {"reason": "ErrImagePull", "message": "i: not found"}}}]})"),
      says("cannot pull i"));
  const PodStatus waiting =
      status_with(R"({"conditions": [{"type": "PodScheduled", "status": "False", "message": "0/1 nodes"}]})");
  CHECK((!waiting.exit && waiting.remark == "Kubernetes cannot place it: 0/1 nodes"));
}

TEST_CASE("a pull that the kubelet will try again is waited out") {
  // The first is the kubelet's own limit, `registryPullQPS`.
  const std::string message = GENERATE(as<std::string>(), "pull QPS exceeded", "429 Too Many Requests",
                                       "i/o timeout", "Back-off pulling image");
  const PodStatus status = status_with(
      R"({"containerStatuses": [{"name": "board", "image": "i", "state": {"waiting": {"reason": "ErrImagePull", "message": ")" +
      message + "\"}}}]}");
  CHECK((!status.exit && status.is_retrying_pull));
  CHECK(status.remark == "Kubernetes cannot pull i yet: " + message);
}

TEST_CASE("a pod names no user where the cluster assigns one, unless its owner is linked to an account") {
  const auto identity = [](const std::string& settings, const protocol::UnixAccount& account = {}) {
    const Config config = config_with(settings);
    return pod_for({.id = "board.1", .account = account},
                   {config, "key", "fingerprint"})["spec"]["securityContext"];
  };
  const std::string assigned = "{}\n  assigned_ids: true";
  CHECK(dump_json(identity(assigned)) ==
        R"({"runAsNonRoot":true,"seccompProfile":{"type":"RuntimeDefault"}})");
  CHECK(identity(assigned, {.uid = 1200, .gid = 1300})["runAsUser"] == 1200);
  CHECK(identity("{spec: {securityContext: {runAsUser: 5000}}}")["runAsUser"] == 5000);
  CHECK(identity("{spec: {securityContext: null}}")["runAsUser"] == 65534);
}

TEST_CASE("a login for the image goes to the kubelet, and to no container") {
  const Config config = config_with("{spec: {imagePullSecrets: [{name: usual}]}}");
  const PodContext terms{config, "key", "fingerprint"};
  const protocol::AllocationSpec spec{.id = "board.1", .registry_login = {"example.org", "lab", "hush"}};
  Json pod = pod_for(spec, terms);
  CHECK(dump_json(pod["spec"]["imagePullSecrets"]) == R"([{"name":"usual"},{"name":"tbhub-board-1"}])");
  CHECK_THAT(dump_json(pod), !says("hush") && !says("dockerconfigjson"));
  CHECK(secret_for(spec, terms, "u")["stringData"][".dockerconfigjson"] ==
        R"({"auths":{"example.org":{"password":"hush","username":"lab"}}})");
}

TEST_CASE_METHOD(TemporaryFolder,
                 "one pod at a time has a board's kept cache, and an unused one is deleted") {
  for (const char* id : {"a.1", "a.2", "a.3"}) prepare_kept_cache(path / "a", id);
  {
    const KeptCache first(path / "a", "a.1");
    CHECK(first.cache() == path / "a/cache");
    prepare_kept_cache(path / "a", "a.2");
    CHECK(KeptCache(path / "a", "a.2").cache() == path / "a/pods/a.2/cache");
    CHECK((exists(path / "a/pods/a.1") && !exists(path / "a/pods/a.3")));
    last_write_time(path / "a/pods", last_write_time(path) - (15 * 24h));
    prepare_kept_cache(path / "b", "b.1");
    CHECK(exists(path / "a"));
  }
  prepare_kept_cache(path / "c", "c.1");
  CHECK((!exists(path / "a") && exists(path / "b")));
}

TEST_CASE("the certificate that pods pin follows from the agent's key alone") {
  const auto fingerprint = [](const char* key) {
    return http::Certificate(http::derived_pair(key)).fingerprint();
  };
  // Pods of an earlier release know their agent by this one.
  CHECK(fingerprint("one") == "274fd599f3488b630cf27787b65fcf073ed611ae829354d405e0e9faa7073172");
  CHECK(fingerprint("one") != fingerprint("other"));
}

}  // namespace tbhub::agent::kubernetes
