"""Every view of the web UI, empty and full, light and dark, wide and narrow. See build/screenshots."""

import math

from playwright.sync_api import expect

from harness.browser import give_session, look_at, screenshot
from harness.runs import write_run

VIEWS = [
    "launch",
    "experiments",
    "jobs",
    "cluster",
    "workspaces",
    "quotas",
    "users",
    "audit",
    "account",
    "nowhere",
]
MARKUP = "<img src=x onerror=alert(1)> & 'co'"


def add_sweep(api):
    experiment = api.experiment(
        "resnet-sweep", description="Learning rate and batch size", workspace="vision"
    )
    for index, (rate, size) in enumerate((rate, size) for rate in (0.003, 0.01, 0.03) for size in (64, 256)):
        trial = api.trial(
            experiment, name=f"lr{rate}-bs{size}", hparams={"lr": rate, "batch": size, "optimizer": "adam"}
        )
        losses = [2.3 * math.exp(-rate * step) + 0.1 + 4 * math.sin(step) ** 2 / size for step in range(300)]
        api.report(trial, 300, [{"loss": loss, "accuracy": 1 - loss / 2.5} for loss in losses])
        if index < 4:
            api.call("PATCH", f"/trials/{trial['id']}", {"state": "COMPLETED"})
    return experiment


def test_empty_views(cluster, page):
    give_session(page, cluster)
    look_at(page, cluster.url, "empty-boards")
    for view in VIEWS:
        look_at(page, f"{cluster.url}/ui/{view}", f"empty-{view}")
    look_at(page, f"{cluster.url}/ui/experiments/{cluster.api.experiment()}", "empty-experiment")
    look_at(page, f"{cluster.url}/ui/workspaces/{cluster.api.add_workspace('vision')}", "empty-workspace")
    assert page.errors == []
    look_at(page, f"{cluster.url}/ui/boards/gone", "empty-board")


def test_full_views_keep_names_as_text(make_cluster, page):
    cluster = make_cluster(
        quotas={"boards_per_user": 5},
        resource_pools=[{"pool_name": "default", "max_aux_containers_per_agent": 2}],
    )
    api, logs = cluster.api, cluster.logs
    cluster.add_agent("node-1")
    cluster.add_agent("node-2").stop()
    ada = api.add_user("ada", displayName=MARKUP)
    workspace = api.add_workspace("vision", ada="editor")
    api.add_workspace(MARKUP)
    api.post("/tokens", {"description": MARKUP})
    experiment = add_sweep(api)
    api.trial(api.experiment(MARKUP, labels=[MARKUP]), name=MARKUP, hparams={MARKUP: MARKUP})
    api.launch(write_run(logs / "last-week"), idle_timeout="1s").ended()
    api.launch(logs / "last-week", description=MARKUP).act("kill")
    ada.launch(write_run(logs / "ada/bert"), workspace="vision").running()
    board = api.launch_on(sources=[str(logs / "last-week"), str(logs / "later")], experimentIds=[experiment])
    board.running().share(description=MARKUP)
    api.launch(logs / ("a-long-name-" * 12))

    give_session(page, cluster)
    look_at(page, f"{cluster.url}/?who=all", "full-boards")
    expect(page.get_by_role("table").get_by_text(MARKUP)).to_be_visible()
    for view in VIEWS[1:-1]:
        look_at(page, f"{cluster.url}/ui/{view}", f"full-{view}")
    look_at(page, f"{cluster.url}/ui/boards/{board.id}", "full-board")
    look_at(page, f"{cluster.url}/ui/workspaces/{workspace}", "full-workspace")
    look_at(page, f"{cluster.url}/ui/experiments/{experiment + 1}", "full-markup")
    page.goto(f"{cluster.url}/ui/experiments/{experiment}")
    for name in ("lr0.01-bs256", "lr0.03-bs256"):
        page.get_by_label(f"Select {name}").check()
    look_at(page, f"{page.url}?sort=metrics.loss", "full-experiment")
    assert page.errors == []
    page.set_viewport_size({"width": 1200, "height": 660})
    page.emulate_media(color_scheme="light")
    screenshot(page, "web-ui")  # the README's
