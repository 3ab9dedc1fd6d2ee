"""Installing and upgrading the chart."""

import contextlib
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import requests

from harness import docker
from harness.kubernetes_release import Release
from harness.pods import VOLUMES, Logs, shows, soon, uids
from harness.postgres import Postgres
from harness.tls import Authority

pytestmark = [pytest.mark.heavy(part="kubernetes"), pytest.mark.timeout(300)]


def test_the_chart_runs_two_masters_and_an_agent_with_few_rights(release, kubernetes):
    def get(pod, port, path):
        with requests.Session() as session:
            session.trust_env = False
            return session.get(f"http://{pod['status']['podIP']}:{port}{path}", timeout=10)

    roles = sorted(get(pod, 8080, "/readyz").json()["role"] for pod in release.pods("master"))
    assert roles == ["follower", "leader"]
    for pod in release.pods("master") + release.pods("agent"):
        assert "tbhub_" in get(pod, pod["metadata"]["annotations"]["prometheus.io/port"], "/metrics").text

    review = {"kind": "SelfSubjectRulesReview", "spec": {"namespace": "hub"}}
    path = "/apis/authorization.k8s.io/v1/selfsubjectrulesreviews"
    token = release.kubectl("create", "token", "tbhub-agent")
    rules = kubernetes.request("POST", path, token, json=review).json()["status"]["resourceRules"]
    rights = {kind: sorted(rule["verbs"]) for rule in rules for kind in rule["resources"]}
    assert {kind: verbs for kind, verbs in rights.items() if not kind.startswith("selfsubject")} == {
        "pods": ["create", "delete", "list", "watch"],
        "secrets": ["create"],
    }
    with pytest.raises(AssertionError, match='violates PodSecurity "restricted'):
        release.kubectl("run", "careless", "--image", docker.IMAGE)


def test_an_upgrade_keeps_the_secrets_and_the_boards(release, logs):
    board = release.api.launch(logs.path).running()
    secrets, masters = release.secrets(), uids(release.pods("master"))
    ingress = {
        "enabled": True,
        "host": "hub.example.org",
        "boardDomain": "boards.example.org",
        "tlsSecret": "web",
    }
    with ThreadPoolExecutor(1) as pool:
        upgrade = pool.submit(release.upgrade, ingress=ingress, agent={"config": {"log": {"level": "info"}}})
        # No request may fail meanwhile.
        soon(lambda: board.runs() == ["run"] and upgrade.done())
    upgrade.result()
    soon(lambda: board.runs() == ["run"] and not masters & uids(release.pods("master")))
    release.wait_for_agent()
    assert release.secrets() == secrets
    shows(board)
    assert len(board.allocations()) == 1

    hosts = release.kubectl("get", "ingress", "tbhub", "--output", "jsonpath={.spec.rules[*].host}")
    assert hosts.split() == ["hub.example.org", "*.boards.example.org"]


def test_a_release_with_tls_and_a_database_secrets_and_namespace_of_ones_own(kubernetes, hub, folder):
    for namespace in ("own", "own-boards"):
        kubernetes.add_namespace(namespace)
        kubernetes.add_claim(namespace, "ml-logs")
    authority = Authority(folder)
    tls = authority.issue(names=f"DNS:tbhub,IP:{kubernetes.machine.address}")
    files = {"tls.crt": tls["cert"], "tls.key": tls["key"], "ca.crt": authority.cert}
    kubernetes.create(
        "Secret", "tls", "own", stringData={key: Path(file).read_text() for key, file in files.items()}
    )

    with contextlib.ExitStack() as steps:
        postgres = steps.enter_context(contextlib.closing(Postgres(node=kubernetes.network.outside)))
        with (postgres.folder / "data/pg_hba.conf").open("a") as rules:
            rules.write(f"host all all {kubernetes.pod_range} scram-sha-256\n")
        postgres.sql("postgres", "SELECT pg_reload_conf()")
        database = postgres.new_database()
        database["sslMode"] = database.pop("ssl_mode")
        secrets = {key: uuid.uuid4().hex for key in ("admin-password", "agent-token", "agent-key")}
        kubernetes.create(
            "Secret", "mine", "own", stringData={**secrets, "db-password": database.pop("password")}
        )
        release = Release(
            kubernetes,
            "own",
            hub,
            authority.cert,
            master={"tlsSecret": "tls", "service": {"type": "NodePort"}},
            boards={"namespace": "own-boards", "volumes": VOLUMES},
            database=database,
            secrets={"existingSecret": "mine"},
        )
        steps.callback(release.uninstall)
        steps.callback(lambda: print(release.report()))
        release.install()
        board = release.api.launch(Logs(kubernetes).path).running()
        shows(board)
        assert release.pod_of(board) and not release.pods("postgresql")
        board.act("kill")
        soon(lambda: not release.leftovers(board))
