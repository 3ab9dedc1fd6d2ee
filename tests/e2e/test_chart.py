"""What the Helm chart renders, for the values that the tests on Kubernetes do not install."""

import json
import subprocess

import pytest
import yaml

from harness.kubernetes_node import PROGRAMS
from harness.kubernetes_release import CHART

pytestmark = [
    pytest.mark.heavy(part="kubernetes"),
    pytest.mark.skipif(not (PROGRAMS / "helm").exists(), reason="needs what tests/setup-kubernetes installs"),
]


def helm(*arguments, **values):
    command = [PROGRAMS / "helm", *arguments, CHART, "--values", "-"]
    return subprocess.run(command, input=json.dumps(values), capture_output=True, text=True)


def render(**values):
    result = helm("template", "lab", **values)
    assert result.returncode == 0, result.stderr
    return {
        (item["kind"], item["metadata"]["name"]): item for item in yaml.safe_load_all(result.stdout) if item
    }


def master_config(**values):
    return yaml.safe_load(render(**values)["ConfigMap", "lab-tbhub-master"]["data"]["master.yaml"])


def test_it_passes_the_linter():
    result = helm("lint", "--strict")
    assert result.returncode == 0, result.stdout


def test_the_operators_config_wins():
    boards = {"volumes": [{"claim": "homes", "path": "/home"}]}
    assert master_config(boards=boards)["security"]["allowed_paths"] == ["/home"]
    config = {"security": {"allowed_paths": ["/home/{user}"]}, "shutdown_delay": 0}
    rendered = master_config(boards=boards, master={"config": config})
    assert rendered["security"]["allowed_paths"] == ["/home/{user}"]
    assert rendered["shutdown_delay"] == 0 and "agent_token_file" in rendered["security"]


def test_only_a_changed_config_restarts_pods():
    def templates(**values):
        items = render(**values)
        return [items["Deployment", f"lab-tbhub-{name}"]["spec"]["template"] for name in ("master", "agent")]

    master, agent = templates()
    new_master, new_agent = templates(master={"config": {"tensorboard_timeout": "1h"}})
    assert new_master != master and new_agent == agent


def test_plain_http_is_allowed_only_inside_the_cluster_or_on_request():
    assert master_config()["security"]["allow_plain_http"]
    for master in {"service": {"type": "LoadBalancer"}}, {"tlsSecret": "tls"}:
        assert "allow_plain_http" not in master_config(master=master)["security"]
    for config in {"external_url": "https://hub.example.org"}, {"security": {"allow_plain_http": True}}:
        assert render(ingress={"enabled": True, "host": "hub.example.org"}, master={"config": config})


def test_the_ingress_and_the_master_agree_on_the_names():
    ingress = {"enabled": True, "host": "hub.example.org", "boardDomain": "b.example.org", "tlsSecret": "web"}
    config = master_config(ingress=ingress)
    assert config["external_url"] == "https://hub.example.org"
    assert config["proxy"]["board_domain"] == "b.example.org"
    [tls] = render(ingress=ingress)["Ingress", "lab-tbhub"]["spec"]["tls"]
    assert tls == {"secretName": "web", "hosts": ["hub.example.org", "*.b.example.org"]}


@pytest.mark.parametrize(
    ("values", "complaint"),
    [
        ({"ingress": {"enabled": True}}, "ingress.host is required"),
        ({"ingress": {"enabled": True, "host": "hub.example.org"}}, "would take passwords without TLS"),
        ({"database": {"host": "db.example.org"}}, "database.host needs secrets.dbPassword"),
        ({"boards": {"volumes": [{"claim": "logs"}]}}, "needs a path"),
        ({"boards": {"volumes": [{"path": "/srv"}]}}, "needs a claim"),
    ],
)
def test_incomplete_values_are_refused(values, complaint):
    result = helm("template", "lab", **values)
    assert result.returncode == 1 and complaint in result.stderr


def test_on_openshift_no_pod_names_its_ids():
    usual, assigned = (
        helm("template", "lab", *flags).stdout
        for flags in ([], ["--api-versions", "security.openshift.io/v1"])
    )
    for key in ("runAsUser", "runAsGroup", "fsGroup:"):
        assert key in usual and key not in assigned
    assert "assigned_ids: true" in assigned and "assigned_ids" not in usual


def test_the_ingress_may_have_a_path():
    ingress = {
        "enabled": True,
        "host": "example.org",
        "path": "/tb",
        "boardDomain": "b.example.org",
        "tlsSecret": "tls",
    }
    assert master_config(ingress=ingress)["external_url"] == "https://example.org/tb"
    rules = render(ingress=ingress)["Ingress", "lab-tbhub"]["spec"]["rules"]
    assert [rule["http"]["paths"][0]["path"] for rule in rules] == ["/tb", "/"]
