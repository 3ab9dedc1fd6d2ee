"""Boards as pods."""

import base64
import contextlib
import json
import os
from pathlib import Path

import pytest

from harness import registry
from harness.api import Api, Board
from harness.cluster import run_cli
from harness.kubernetes import is_ready
from harness.pods import TOLERATION, shows, soon, uids
from harness.runs import events, write_heavy_runs, write_run
from harness.stores import SECRET_KEY
from harness.web_proxy import PassingProxy

pytestmark = [pytest.mark.heavy(part="kubernetes"), pytest.mark.timeout(300)]


def says(board, words):
    return any(words in line for line in board.log())


def name_of(item):
    return item["metadata"]["name"]


def restarted(board):
    """Waits until it serves again, and returns the allocation that ended."""
    soon(lambda: len(board.allocations()) == 2 and board["state"] == "STATE_RUNNING")
    shows(board)
    return board.allocations()[1]


def test_a_board_on_a_claim_is_served_and_follows_its_logs(release, logs, folder):
    board = release.api.launch(logs.path).running()
    shows(board)
    logs.append(0.5)
    write_run(logs.here / "later")
    shows(board, 0.5)
    soon(lambda: board.runs() == ["later", "run"])
    assert board.sources()[0]["uri"] == str(logs.path)

    login = {"TBHUB_MASTER": release.api.url, "TBHUB_TOKEN": release.api.token}
    soon(lambda: "TensorBoard" in run_cli(folder, "logs", board.id, environment=login).stdout)

    assert len(release.leftovers(board)) == 2
    board.act("kill")
    assert board.ended() == "killed"
    soon(lambda: not release.leftovers(board))


def test_a_pod_follows_the_template_and_keeps_secrets_from_the_board(release, logs):
    board = release.api.launch(logs.path, resources={"memory": "1G"}).running()
    pod = release.pod_of(board)
    spec = pod["spec"]
    assert pod["metadata"]["labels"]["team"] == "vision"
    assert pod["metadata"]["annotations"]["example.org/note"] == "kept"
    assert spec["nodeSelector"] == {"boards": "welcome"} and TOLERATION in spec["tolerations"]
    assert spec["imagePullSecrets"] == [{"name": "registry-login"}]
    containers = {container["name"]: container for container in spec["containers"]}
    assert containers["board"]["resources"]["limits"]["memory"] in ("1Gi", str(1 << 30))

    def inside(script):
        return release.kubectl("exec", name_of(pod), "--container", "board", "--", "sh", "-c", script)

    assert inside("id -u") == "65534"
    assert inside(f"ls -d {logs.path} /run/secrets/kubernetes.io 2>/dev/null; true") == ""
    private = {volume["name"] for volume in spec["volumes"] if "emptyDir" not in volume}
    assert not private & {mount["name"] for mount in containers["board"]["volumeMounts"]}

    # Nothing here enforces the policies, so this only shows that they name the right pods and port.
    def chosen(selector):
        return uids(release.items("pods", ",".join(map("=".join, selector["matchLabels"].items()))))

    policy = json.loads(release.kubectl("get", "networkpolicy", "tbhub-boards", "--output", "json"))["spec"]
    [ingress] = policy["ingress"]
    assert pod["metadata"]["uid"] in chosen(policy["podSelector"])
    assert chosen(ingress["from"][0]["podSelector"]) == uids(release.pods("master"))
    assert ingress["ports"][0]["port"] == containers["sidecar"]["ports"][0]["containerPort"]
    assert chosen(policy["egress"][0]["to"][0]["podSelector"]) == uids(release.pods("agent"))


def test_a_board_reads_as_its_owners_account(release, logs):
    os.chown(logs.here, 4321, 4321)
    logs.here.chmod(0o700)
    ada = release.api.add_user("ada", agentUserGroup={"agentUid": 4321, "agentGid": 4321})
    board = ada.launch(logs.path).running()
    shows(board)
    assert release.pod_of(board)["spec"]["securityContext"]["runAsUser"] == 4321


def test_bind_mounts_are_refused(release, logs):
    board = release.api.launch(
        logs.path, bind_mounts=[{"host_path": str(logs.path), "container_path": "/data", "read_only": True}]
    )
    assert board.ended() == "failed" and "no bind_mounts" in board["exitMessage"]


def test_a_sidecar_reads_a_bucket(release, bucket):
    bucket.put("run/events.out.tfevents.1", events([3, 2, 1]))
    board = release.api.launch(bucket.uri).running()
    shows(board)
    bucket.put("run/events.out.tfevents.1", events([3, 2, 1, 0.5]))
    shows(board, 0.5)
    secrets = release.kubectl(
        "get",
        "secret",
        name_of(release.pod_of(board)),
        "--output",
        "go-template={{range .data}}{{base64decode .}}{{end}}",
    )
    assert SECRET_KEY not in json.dumps(release.pod_of(board)) + secrets


def test_reported_metrics_show(release):
    api = release.api
    experiment = api.experiment()
    trial = api.trial(experiment)
    api.report(trial, 1, loss=4)
    board = api.launch_on(experimentIds=[experiment]).running()
    [run] = soon(board.runs)
    soon(lambda: board.scalars(run, "Determined/loss") == [4])
    api.report(trial, 2, loss=2)
    soon(lambda: board.scalars(run, "Determined/loss") == [4, 2])


def test_a_board_reads_an_imports_and_a_rankings_event_files(release, logs, folder):
    api = release.api
    write_run(logs.here / "best", [0.5])
    login = {"TBHUB_MASTER": api.url, "TBHUB_TOKEN": api.token}
    before = len(api.boards())
    experiment = int(run_cli(folder, "experiment", "import", "sweep", logs.path, environment=login).stdout)
    assert api.trials(experiment)["best"]["latestMetrics"]["loss"]["value"] == 0.5
    assert len(api.boards()) == before

    logs.append(0.25)
    soon(lambda: api.post(f"/experiments/{experiment}/refresh")["done"])
    board = api.launch_on(experimentIds=[experiment], top={"count": 1, "metric": "loss"})
    assert board["trialIds"] == [api.trials(experiment)["run"]["id"]]
    assert [run["metrics"]["loss"]["min"] for run in board.table().values()] == [0.25]


def test_pods_show_an_upload_and_give_a_snapshot(release, logs, folder):
    def board_of(*command):
        done = run_cli(folder, *command, "--json", environment=login)
        assert done.returncode == 0, done.stderr
        return Board(release.api, json.loads(done.stdout)["tensorboard"]["id"])

    login = {"TBHUB_MASTER": release.api.url, "TBHUB_TOKEN": release.api.token}
    shows(board_of("upload", logs.here))
    shows(board_of("snapshot", release.api.launch(logs.path).id))


def test_an_idle_board_loses_its_pod_and_wakes(release, logs):
    board = release.api.launch(logs.path, idle_timeout="4s").running()
    assert board.ended() == "idle"
    soon(lambda: not release.leftovers(board))
    shows(board)
    assert len(board.allocations()) == 2


def test_a_wake_copies_nothing_again_with_a_cache_claim_under_an_assigned_id(release, kubernetes, bucket):
    kubernetes.add_claim("hub", "caches", "ReadWriteOnce").chmod(0o1777)
    bucket.put("kept/run/events.out.tfevents.1", events([3, 2, 1]))
    # OpenShift's restricted constraints give a pod such IDs.
    assigned = {"runAsUser": 1000680000, "runAsGroup": 0}
    release.upgrade(boards={"cacheClaim": "caches", "podTemplate": {"spec": {"securityContext": assigned}}})
    try:
        board = release.api.launch(f"{bucket.uri}/kept", idle_timeout="6s").running()
        shows(board)
        assert release.pod_of(board)["spec"]["securityContext"].items() >= assigned.items()
        [copy] = kubernetes.folder.glob(f"volumes/caches/{board.id}/cache/**/*tfevents*")
        inode = copy.stat().st_ino
        assert board.ended() == "idle"
        shows(board)
        [shown] = kubernetes.folder.glob(f"volumes/caches/{board.id}/pods/*/logs/run/*")
        assert shown.stat().st_ino == inode and f"{board.id}.2" in shown.parts
    finally:
        release.upgrade(boards={"cacheClaim": "", "podTemplate": {"spec": {"securityContext": None}}})


def test_a_new_agent_adopts_the_pods(release, logs):
    board = release.api.launch(logs.path).running()
    shows(board)
    before = uids([release.pod_of(board)])
    release.kubectl("scale", "deployment/tbhub-agent", "--replicas", 0)
    try:
        soon(lambda: board.runs() == ["run"] and not release.pods("agent"))
        logs.append(0.5)
        shows(board, 0.5)
    finally:
        release.kubectl("scale", "deployment/tbhub-agent", "--replicas", 1)
        release.wait_for_agent()
    assert board.runs() == ["run"] and len(board.allocations()) == 1
    assert uids([release.pod_of(board)]) == before
    board.act("kill")
    soon(lambda: not release.leftovers(board))


def test_a_board_that_cannot_be_placed_says_so_and_waits(release, kubernetes, logs):
    kubernetes.label_node("boards=unwelcome")
    try:
        board = release.api.launch(logs.path)
        soon(lambda: says(board, "Kubernetes cannot place it: 0/1 nodes are available"))
    finally:
        kubernetes.label_node("boards=welcome")
    shows(board.running())
    assert len(board.allocations()) == 1


def test_a_pull_is_waited_out_unless_the_registry_refuses_it(release, kubernetes, logs, folder):
    with registry.private_image(folder):
        image, login = (
            "127.0.0.1:5000/team/private",
            {"username": registry.USER, "password": registry.PASSWORD},
        )
    board = release.api.launch(logs.path, environment={"image": image, "registry_auth": login})
    soon(lambda: says(board, f"cannot pull {image}"))
    with registry.running_registry(folder, True, 5000, kubernetes.machine.wrapper):
        soon(lambda: board["state"] == "STATE_RUNNING")
        shows(board)
        assert len(board.allocations()) == 1
        for environment in ({"image": image + ":2"}, {"image": image + ":3", "registry_auth": login}):
            refused = release.api.launch(logs.path, environment=environment)
            assert refused.ended() == "failed"
            assert f"cannot pull {environment['image']}" in refused["exitMessage"]
            soon(lambda refused=refused: not release.leftovers(refused))


def test_an_evicted_board_starts_again(release, kubernetes, logs):
    board = release.api.launch(logs.path).running()
    name = name_of(release.pod_of(board))
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    assert kubernetes.request("POST", f"/api/v1/namespaces/hub/pods/{name}/eviction", json=eviction).ok
    assert "evict" in restarted(board)["exitMessage"].lower()


def test_out_of_memory_is_retried_at_double(release, logs):
    write_heavy_runs(logs.here)
    board = release.api.launch(
        logs.path, resources={"memory": "300M"}, tensorboard_args=["--load_fast=false"]
    )
    restarted(board)
    ends = [(allocation["memoryLimit"] >> 20, allocation["exitReason"]) for allocation in board.allocations()]
    assert ends == [(600, ""), (300, "out_of_memory")]


def test_the_agent_watches_on_after_the_api_server_restarts(release, kubernetes, logs):
    board = release.api.launch(logs.path).running()
    agent = release.pods("agent")
    kubernetes.apiserver.kill()
    try:
        logs.append(0.5)
        shows(board, 0.5)
    finally:
        kubernetes.apiserver.start()
        kubernetes.wait_for_apiserver()
    assert len(board.allocations()) == 1
    release.kubectl("delete", "pod", name_of(release.pod_of(board)), "--wait=false")
    soon(lambda: len(board.allocations()) == 2 and board["state"] == "STATE_RUNNING")
    assert "deleted" in board.allocations()[1]["exitMessage"]
    [after] = release.pods("agent")
    assert uids([after]) == uids(agent) and is_ready(after)
    assert after["status"]["containerStatuses"] == agent[0]["status"]["containerStatuses"]


def test_an_agent_outside_follows_its_kubeconfig(release, kubernetes, logs, make_cluster, folder, hub):
    def issue(holder):
        """A token that ends with a secret of that name."""
        kubernetes.create("Secret", holder, "hub")
        bound = ["--bound-object-kind", "Secret", "--bound-object-name", holder]
        token = release.kubectl("create", "token", "tbhub-agent", *bound)
        (folder / "token").write_text(token)
        return token

    def log_in(user, proxy_url=""):
        return str(kubernetes.write_kubeconfig(folder / "kubeconfig", user, "hub", proxy_url))

    def runs_a_board():
        board = cluster.api.launch(logs.here).running()
        shows(board)
        assert release.pod_of(board)["metadata"]["labels"]["tbhub/agent"] == "outside"
        board.act("kill")
        soon(lambda: not release.leftovers(board))

    old = issue("first-token")
    claim = str(logs.here.parent)
    cluster = make_cluster(security={"allowed_paths": [claim]})
    outside = kubernetes.network.outside.address
    cluster.add_agent(
        "outside",
        "kubernetes",
        gateway={"port": 8090, "listen_address": outside, "advertised_host": outside},
        kubernetes={
            "kubeconfig": log_in({"tokenFile": "token"}),
            "sidecar_image": hub[1],
            "volumes": [{"claim": "ml-logs", "path": claim}],
        },
    )
    token = issue("second-token")
    release.kubectl("delete", "secret", "first-token")
    soon(lambda: kubernetes.request("GET", "/api", old).status_code == 401)
    runs_a_board()

    (folder / "token").unlink()
    version = "client.authentication.k8s.io/v1"
    answer = {"apiVersion": version, "kind": "ExecCredential", "status": {"token": token}}
    log_in({"exec": {"apiVersion": version, "command": "echo", "args": [json.dumps(answer)]}})
    runs_a_board()

    pair = kubernetes.authority.issue("system:serviceaccount:hub:tbhub-agent")
    with contextlib.closing(PassingProxy((kubernetes.machine.address, 6443))) as proxy:
        log_in({"client-certificate": pair["cert"], "client-key": pair["key"]}, proxy.url)
        runs_a_board()
        assert proxy.connections

    answer["status"] = {
        "clientCertificateData": Path(pair["cert"]).read_text(),
        "clientKeyData": Path(pair["key"]).read_text(),
    }
    log_in({"exec": {"apiVersion": version, "command": "echo", "args": [json.dumps(answer)]}})
    runs_a_board()


@pytest.mark.filterwarnings("ignore:Unverified HTTPS request")
def test_a_pod_whose_sidecar_speaks_another_protocol_is_replaced(release, logs):
    board = release.api.launch(logs.path).running()
    pod = release.pod_of(board)
    [sidecar] = [each for each in pod["spec"]["containers"] if each["name"] == "sidecar"]
    [settings] = [json.loads(each["value"]) for each in sidecar["env"] if each["name"] == "TBHUB_SIDECAR"]
    token = release.kubectl("get", "secret", name_of(pod), "--output", "jsonpath={.data.token}")
    [agent] = release.pods("agent")
    as_sidecar = Api(
        f"https://{agent['status']['podIP']}:{settings['port']}", base64.b64decode(token).decode()
    )
    headers = {"Tbhub-Protocol": "99", "Tbhub-Agent-Id": settings["id"]}
    assert "speaks protocol '99'" in as_sidecar.raw("GET", "/agent-link", headers, verify=False).text
    assert "its pod's sidecar speaks protocol '99'" in restarted(board)["exitMessage"]
