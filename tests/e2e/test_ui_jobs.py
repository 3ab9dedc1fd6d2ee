"""Jobs in the web UI."""

from playwright.sync_api import expect

from harness.browser import CHART, give_session, has_curve, is_cyan, is_slate, look_at, screenshot
from harness.jobs import shell
from harness.system import wait_for

MARKUP = "<img src=x onerror=alert(1)>"


def test_three_jobs_are_submitted_and_compared_in_one_board(make_job_cluster, images, page):
    cluster = make_job_cluster()
    cluster.add_agent("node-1", "docker")
    give_session(page, cluster)
    look_at(page, f"{cluster.url}/ui/jobs", "empty-jobs")
    look_at(page, f"{cluster.url}/ui/jobs/new", "empty-job-form")
    page.set_viewport_size({"width": 1280, "height": 800})
    page.emulate_media(color_scheme="light")
    page.get_by_label("Experiment", exact=True).fill("mnist")
    page.get_by_label("Command").fill("python3 train.py --steps 30 --until go")
    page.get_by_label("Folder", exact=True).fill("/etc")
    page.get_by_role("button", name="Submit the job").click()
    expect(page.get_by_role("alert").filter(has_text="allowed_paths")).to_be_visible()
    page.get_by_label("Folder", exact=True).fill(str(cluster.code))
    for name, rate, replicas in [("slow", 0.03, 1), ("fast", 0.3, 1), ("pair", 0.1, 2)]:
        page.get_by_label("Name", exact=True).fill(name)
        page.get_by_label("Parameters").fill(f"lr = {rate}")
        page.get_by_label("Replicas").fill(str(replicas))
        page.get_by_role("button", name="Submit the job").click()
        expect(page.get_by_role("log").get_by_text("training")).to_have_count(replicas)
        pair_page = page.url
        page.get_by_role("navigation").get_by_role("link", name="Jobs").click()
        page.get_by_role("link", name="New job").first.click()

    page.goto(pair_page)
    with page.context.expect_page() as opened:
        page.get_by_role("button", name="Open TensorBoard").click()
    tab = opened.value
    expect(tab.locator(CHART).first).to_be_attached()
    for job in cluster.api.get("/jobs")["jobs"]:
        expect(tab.get_by_text(f"/{job['name']}-{job['id'][:8]}").first).to_be_attached()
    wait_for(lambda: has_curve(tab, is_slate) and has_curve(tab, is_cyan))
    screenshot(tab, "jobs-compared")
    tab.close()

    shell(cluster.api, f"echo '{MARKUP}'; exit 3", name=MARKUP, params={MARKUP: MARKUP}).ended()
    look_at(page, pair_page, "full-job")
    look_at(page, f"{cluster.url}/ui/jobs", "full-jobs")
    page.get_by_role("link", name=MARKUP).click()
    look_at(page, page.url, "full-job-failed")
    expect(page.get_by_text("It exited with code 3.")).to_be_visible()

    page.goto(pair_page)
    page.get_by_role("button", name="Cancel pair").click()
    page.get_by_role("button", name="Cancel the job").click()
    page.get_by_role("button", name="Delete pair").click()
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("table", name="Jobs").get_by_role("row")).to_have_count(4)
    assert [error for error in page.errors if not error.startswith("Failed to load resource")] == []
