"""The example alerts and dashboard, held to promtool and to what master and agent really serve."""

import json
import re
import subprocess

import pytest
import yaml

from harness.api import Api
from harness.runs import write_run
from harness.system import ROOT, STAND_IN_BOARD, free_port

pytestmark = pytest.mark.heavy(part="packages")

PROMTOOL = ROOT / "build/prometheus/usr/bin/promtool"
ALERTS = ROOT / "deploy/monitoring/alerts.yaml"
RULES = {
    rule["alert"]: rule for group in yaml.safe_load(ALERTS.read_text())["groups"] for rule in group["rules"]
}
PANELS = json.loads((ROOT / "deploy/monitoring/dashboard.json").read_text())["panels"]
QUERIES = [
    target["expr"].replace("$__rate_interval", "1m") for panel in PANELS for target in panel["targets"]
]
MANUAL = (ROOT / "docs/operator/monitoring.md").read_text()

# For each alert, series that must set it off, and series that must not. Samples are a minute apart.
CASES = {
    "TbhubNoLeader": (
        {'tbhub_leader{instance="m1"}': "1x10 stale", 'tbhub_leader{instance="m2"}': "0x60"},
        {'tbhub_leader{instance="m1"}': "1x10 stale", 'tbhub_leader{instance="m2"}': "0x10 1x50"},
    ),
    "TbhubDatabaseDown": ({"tbhub_database_up": "1x50 0x10"}, {"tbhub_database_up": "1x59 0"}),
    "TbhubNoAgent": (
        {'tbhub_agents{state="connected"}': "0x60", 'tbhub_agents{state="disabled"}': "2x60"},
        {'tbhub_agents{state="connected"}': "1x60", 'tbhub_agents{state="disabled"}': "0x60"},
    ),
    "TbhubTargetDown": ({'up{job="tbhub-agent"}': "0x60"}, {'up{job="node"}': "0x60"}),
    "TbhubAgentDisconnected": ({"tbhub_agent_connected": "0x60"}, {"tbhub_agent_connected": "1x57 0x2"}),
    "TbhubQueueStuck": ({"tbhub_queue_oldest_seconds": "0+60x60"}, {"tbhub_queue_oldest_seconds": "90x60"}),
    "TbhubBoardsFailing": (
        {"tbhub_board_failures_total": "0+1x60"},
        {"tbhub_board_failures_total": "90x55 0x5"},
    ),
    "TbhubSlowStarts": (
        {
            'tbhub_board_start_seconds_bucket{le="10"}': "0+5x60",
            'tbhub_board_start_seconds_bucket{le="60"}': "0+10x60",
            'tbhub_board_start_seconds_bucket{le="+Inf"}': "0+10x60",
        },
        {
            'tbhub_board_start_seconds_bucket{le="10"}': "0+19x60",
            'tbhub_board_start_seconds_bucket{le="+Inf"}': "0+20x60",
        },
    ),
    "TbhubProxyErrors": (
        {
            'tbhub_proxy_requests_total{code="5xx"}': "0+1x60",
            'tbhub_proxy_requests_total{code="2xx"}': "0+9x60",
        },
        {'tbhub_proxy_requests_total{code="5xx"}': "7x60", 'tbhub_proxy_requests_total{code="2xx"}': "0x60"},
    ),
    "TbhubSourcesFailing": (
        {'tbhub_sources{state="error"}': "1x60"},
        {'tbhub_sources{state="empty"}': "1x60"},
    ),
    "TbhubMirrorBehind": (
        {"tbhub_agent_mirror_lag_seconds": "0+60x60"},
        {"tbhub_agent_mirror_lag_seconds": "65x60"},
    ),
}


def promtool(*arguments, **options):
    if not PROMTOOL.exists():
        pytest.skip("promtool is not installed; run tests/setup-packages")
    result = subprocess.run([PROMTOOL, *arguments], capture_output=True, text=True, **options)
    assert result.returncode == 0, result.stdout + result.stderr


def saved(file, document):
    file.write_text(yaml.safe_dump(document))
    return file


@pytest.fixture
def scrapes(cluster):
    """Of the leader, a follower and an agent, after a launch, a cull and a wake."""
    follower = cluster.add_master()
    port = free_port()
    cluster.add_agent(python=str(STAND_IN_BOARD), metrics={"port": port, "listen_address": "127.0.0.1"})
    board = cluster.api.launch(write_run(cluster.logs / "run"), idle_timeout="1s")
    assert board.ended() == "idle"
    assert board.view("request").ok
    replies = [
        Api(url).raw("GET", "/metrics") for url in (cluster.url, follower.url, f"http://127.0.0.1:{port}")
    ]
    assert [reply.status_code for reply in replies] == [200] * 3
    return [reply.text for reply in replies]


def test_promtool_accepts_the_live_metrics(scrapes):
    for text in scrapes:
        promtool("check", "metrics", input=text)


def test_every_metric_and_label_that_the_examples_name_exists(scrapes):
    series = re.findall(r"^(tbhub_\w+)(\{.*\})? ", "\n".join(scrapes), re.M)
    for query in [*QUERIES, *(rule["expr"] for rule in RULES.values())]:
        for name, selector in re.findall(r"(tbhub_\w+)(\{.*?\})?", query):
            served = "".join(f"{labels} " for found, labels in series if found == name)
            assert served, query
            for label, values in re.findall(r'(\w+)[=!~]+"(.*?)"', selector):
                assert all(f'{label}="{value}"' in served for value in values.split("|")), query
            for labels in re.findall(r"by \((.*?)\)", query):
                assert all(f'{label}="' in served for label in labels.split(", ")), query


def test_the_manual_lists_the_metrics_that_are_served(scrapes):
    served = re.findall(r"^# TYPE (\w+)", "\n".join(scrapes), re.M)
    assert set(re.findall(r"`(tbhub_\w+)`", MANUAL)) == set(served)


def test_promtool_accepts_the_alerts_the_dashboards_queries_and_the_manuals_config(folder):
    promtool("check", "rules", ALERTS)
    rules = [{"record": f"panel:query{index}", "expr": query} for index, query in enumerate(QUERIES)]
    promtool("check", "rules", saved(folder / "panels.yaml", {"groups": [{"name": "all", "rules": rules}]}))
    config = yaml.safe_load(re.search(r"```yaml\n(.*?)```", MANUAL, re.S)[1])
    promtool("check", "config", saved(folder / "prometheus.yaml", {**config, "rule_files": [str(ALERTS)]}))


@pytest.mark.parametrize("alert", CASES)
def test_an_alert_fires_on_trouble_and_only_then(alert, folder):
    assert alert in RULES
    count = f'count(ALERTS{{alertname="{alert}", alertstate="firing"}}) or vector(0)'
    tests = [
        {
            "interval": "1m",
            "input_series": [{"series": name, "values": values} for name, values in series.items()],
            "promql_expr_test": [
                {"expr": count, "eval_time": "1h", "exp_samples": [{"labels": "{}", "value": firing}]}
            ],
        }
        for series, firing in zip(CASES[alert], (1, 0))
    ]
    promtool("test", "rules", saved(folder / "cases.yaml", {"rule_files": [str(ALERTS)], "tests": tests}))
