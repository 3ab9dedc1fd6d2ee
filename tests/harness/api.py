import contextlib
import functools
import json
import re
import urllib.parse

import jsonschema
import requests
import yaml

from harness.system import ROOT, wait_for

OPENAPI = yaml.load((ROOT / "docs/openapi.yaml").read_text(), yaml.CSafeLoader)


@functools.cache
def expression_for(pattern):
    return re.compile(re.sub(r"\{\w+\}", "[^/]+", pattern.replace("{path}", ".+")))


def fits(pattern, path):
    return expression_for(pattern).fullmatch(path)


def check_against_openapi(response):
    path = response.request.path_url.partition("?")[0]
    described = OPENAPI["components"]["responses"]["GoogleError" if path.startswith("/v1/") else "Error"]
    if response.status_code == 200:
        method = response.request.method.lower()
        [described] = [
            item[method]["responses"]["200"]
            for pattern, item in OPENAPI["paths"].items()
            if method in item and fits(pattern, path)
        ]
    schema = {**described["content"]["application/json"]["schema"], "components": OPENAPI["components"]}
    for line in response.text.splitlines():
        jsonschema.Draft202012Validator(schema).validate(json.loads(line))


class Api:
    """A client that holds every reply to docs/openapi.yaml."""

    def __init__(self, url, token=None, ca=None):
        self.url = url
        self.ca = ca
        self.token = token
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}

    def raw(self, method, path, headers=None, timeout=60, **options):
        with requests.Session() as session:
            session.trust_env = False
            session.verify = str(self.ca) if self.ca else True
            headers = {**self.headers, **(headers or {})}
            return session.request(
                method, self.url + path, headers=headers, allow_redirects=False, timeout=timeout, **options
            )

    def request(self, method, path, body=None, **options):
        response = self.raw(method, "/api/v1" + path, json=body, **options)
        check_against_openapi(response)
        return response

    def call(self, method, path, body=None):
        response = self.request(method, path, body)
        assert response.status_code == 200, response.text
        return response.json()

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, body=None):
        return self.call("POST", path, body)

    def refusal(self, method, path, body=None, **options):
        response = self.request(method, path, body, **options)
        return response.status_code, response.json()["error"]["error"]

    def log_in(self, username, password):
        token = self.post("/auth/login", {"username": username, "password": password})["token"]
        return Api(self.url, token, self.ca)

    def launch(self, *paths, workspace=None, **config):
        sources = [{"uri": str(path)} for path in paths]
        reply = self.post("/tensorboards", {"sources": sources, "config": config, "workspace": workspace})
        return Board(self, reply["tensorboard"]["id"], reply["sourceWarnings"])

    def launch_on(self, **request):
        reply = self.post("/tensorboards", request)
        return Board(self, reply["tensorboard"]["id"], reply["sourceWarnings"] + reply["notes"])

    def add_user(self, name, **fields):
        added = self.post("/users", {"user": {"username": name, **fields}, "password": "their-secret"})
        user = self.log_in(name, "their-secret")
        user.id = added["user"]["id"]
        return user

    def add_workspace(self, name, **roles):
        workspace = self.post("/workspaces", {"name": name})["workspace"]["id"]
        for user, role in roles.items():
            self.call("PUT", f"/workspaces/{workspace}/members/{user}", {"role": role})
        return workspace

    def audit(self, query=""):
        """Returns the audit trail, oldest first."""
        return self.get(f"/audit?{query}")["entries"][::-1]

    def experiment(self, name="mnist", **config):
        return self.post("/experiments", {"config": {"name": name, **config}})["experiment"]["id"]

    def trial(self, experiment, **request):
        return self.post("/trials", {"experimentId": experiment, **request})["trial"]

    def trials(self, experiment, query=""):
        return {
            trial["name"]: trial for trial in self.get(f"/experiments/{experiment}/trials?{query}")["trials"]
        }

    def report(self, trial, steps, batches=None, group="training", run=1, **averages):
        metrics = {"avgMetrics": averages, "batchMetrics": batches}
        outer = {"trialRunId": run, "stepsCompleted": steps, "metrics": metrics}
        self.post(f"/trials/{trial['id']}/metrics", {"group": group, "metrics": outer})

    @contextlib.contextmanager
    def follow(self, path):
        """Yields the lines that have a result or an error."""
        with self.raw("GET", f"/api/v1{path}", params={"follow": "true"}, stream=True) as response:
            assert response.status_code == 200, response.text
            yield (line for line in map(json.loads, response.iter_lines(None)) if list(line) != ["time"])

    def boards(self):
        return self.get("/tensorboards")["tensorboards"]


class Board:
    def __init__(self, api, board_id, warnings=()):
        self.api = api
        self.id = board_id
        self.path = f"/proxy/{board_id}/"
        self.warnings = warnings

    def __getitem__(self, field):
        return self.api.get(f"/tensorboards/{self.id}")["tensorboard"][field]

    def running(self):
        wait_for(lambda: self["state"] in ("STATE_RUNNING", "STATE_TERMINATED"), timeout=60)
        assert self["state"] == "STATE_RUNNING", self["exitMessage"]
        return self

    def ended(self):
        """Returns the exit reason."""
        wait_for(lambda: self["state"] == "STATE_TERMINATED", timeout=60)
        return self["exitReason"]

    def act(self, action):
        return self.api.post(f"/tensorboards/{self.id}/{action}")

    def share(self, **request):
        return self.api.post(f"/tensorboards/{self.id}/shares", request)

    def seen_by(self, api):
        return Board(api, self.id)

    def task(self):
        return self.api.get(f"/tasks/{self.id}")["task"]

    def allocations(self):
        return self.task()["allocations"]

    def sources(self):
        return self.api.get(f"/tensorboards/{self.id}/sources")["sources"]

    def source_says(self, state, words="", index=0, timeout=45):
        """Waits until the source has that status, and returns the status."""

        def matching():
            self.last_status = source = self.sources()[index]
            return source if source["state"] == state and words in source["message"] else None

        try:
            return wait_for(matching, timeout, interval=0.05)
        except AssertionError:
            raise AssertionError(f"still {self.last_status}") from None

    def log(self, query=""):
        response = self.api.request("GET", f"/tasks/{self.id}/logs?{query}")
        assert response.status_code == 200, response.text
        return [json.loads(line)["result"]["log"].rstrip("\n") for line in response.text.splitlines()]

    def view(self, path="", method="GET", **options):
        return self.api.raw(method, self.path + path, **options)

    def runs(self):
        response = self.view("data/runs")
        assert response.status_code == 200, response.text
        return sorted(response.json())

    def data(self, route, **fields):
        """Asks one of the API's routes for runs."""
        return self.api.get(f"/tensorboards/{self.id}/{route}?{urllib.parse.urlencode(fields, True)}")

    def data_refusal(self, route, **fields):
        return self.api.refusal("GET", f"/tensorboards/{self.id}/{route}", params=fields)

    def table(self, **fields):
        return {run["name"]: run for run in self.data("runs", **fields)["runs"]}

    def download(self, route, **fields):
        response = self.api.raw("GET", f"/api/v1/tensorboards/{self.id}/{route}", params=fields)
        assert response.status_code == 200, response.text
        return response.content.decode()

    def points(self, run, tag="loss"):
        """Returns steps and values, or nothing while TensorBoard does not know the series."""
        response = self.view("data/plugin/scalars/scalars", params={"run": run, "tag": tag})
        assert response.status_code in (200, 404), response.text
        return [(step, value) for _, step, value in response.json()] if response.ok else []

    def scalars(self, run, tag="loss"):
        return [value for _, value in self.points(run, tag)]

    def chart(self, tag="loss"):
        """Returns what the Time Series tab draws, by run."""
        cards = json.dumps([{"plugin": "scalars", "tag": tag}])
        response = self.view("data/plugin/timeseries/timeSeries", "POST", files={"requests": (None, cards)})
        assert response.status_code == 200 and isinstance(response.json(), list), response.text
        [card] = response.json()
        return {
            run: [(at["step"], at["value"]) for at in points] for run, points in card["runToSeries"].items()
        }

    def charts(self):
        """Returns steps and values, by run and tag."""
        tags = self.view("data/plugin/scalars/tags").json()
        return {(run, tag): self.points(run, tag) for run in tags for tag in tags[run]}
