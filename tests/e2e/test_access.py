"""Every route, tried by every kind of caller.

The routes and their rules come from docs/openapi.yaml, which a unit test holds to the server's route table.
"""

import functools
import itertools

import pytest

from harness.api import OPENAPI, Api
from harness.docker import IMAGE
from harness.jobs import Job, submit
from harness.profiling import Capture, small_client
from harness.runs import write_run
from harness.system import STAND_IN_BOARD
from harness.uploads import batch_of, piece, storage_in

ROUTES = {
    f"{method.upper()} {path}": operation.get("x-access")
    for path, item in OPENAPI["paths"].items()
    for method, operation in item.items()
    if method != "parameters"
}
CALLERS = ["nobody", "guest", "stranger", "viewer", "editor", "manager", "admin"]
OK = 200
VERTEX = "/v1/projects/{project}/locations/{location}"
CUSTOM_TASK = "gs://google-cloud-aiplatform/schema/trainingjob/definition/custom_task_1.0.0.yaml"
# What each of CALLERS gets.
OUTCOMES = {
    "agent": [401] * 7,
    "user": [401, 401, OK, OK, OK, OK, OK],
    "guest": [401, OK, 404, OK, OK, OK, OK],
    "viewer": [401, 401, 404, OK, OK, OK, OK],
    "editor": [401, 401, 404, 403, OK, OK, OK],
    "manager": [401, 401, 404, 403, 403, OK, OK],
    "admin": [401, 401, 403, 403, 403, 403, OK],
}


class World:
    """A workspace with a member in each role. What a request may use up is made afresh for it."""

    def __init__(self, cluster):
        self.admin = admin = cluster.api
        self.logs = str(cluster.logs)
        write_run(cluster.logs / "b")
        self.numbers = itertools.count()
        users = {name: admin.add_user(name) for name in ["owner", *CALLERS[2:-1]]}
        self.owner = users["owner"]
        roles = {"owner": "editor", "viewer": "viewer", "editor": "editor", "manager": "admin"}
        self.workspace = admin.add_workspace("lab", **roles)
        self.board = self.new_board().running()
        self.experiment = self.owner.experiment(workspace="lab")
        self.trial = self.owner.trial(self.experiment)
        self.job = self.new_job()
        guest = Api(cluster.url, self.board.share()["key"])
        self.callers = {**users, "nobody": Api(cluster.url), "guest": guest, "admin": admin}
        self.cluster = cluster

    def name(self):
        return f"name{next(self.numbers)}"

    def new_board(self):
        # Such a board waits in the queue, and costs nothing.
        config = {} if hasattr(self, "board") else {"resources": {"resource_pool": "default"}}
        return self.owner.launch(self.logs, self.logs + "/b", workspace="lab", **config)

    def new_job(self):
        """One that has ended."""
        return submit(self.owner, "true", workspace="lab", resourcePool="empty").cancel().id

    @functools.cached_property
    def traced(self):
        """A running job whose first capture has a trace."""
        self.cluster.add_agent("trainer", resource_pool="jobs")
        job = small_client(self.cluster, "--seconds", 0.1, workspace="lab", resourcePool="jobs")
        Capture(job, steps=1).succeeded()
        return job.id

    def untraced(self):
        """The same, with no capture under way."""
        last = self.admin.get(f"/jobs/{self.traced}/captures")["captures"][-1]["id"]
        self.admin.post(f"/jobs/{self.traced}/captures/{last}/cancel")
        return self.traced

    def vertex_request(self, collection):
        container = {"imageUri": IMAGE, "command": ["true"]}
        spec = {
            "workerPoolSpecs": [{"containerSpec": container}],
            "baseOutputDirectory": {"outputUriPrefix": self.logs},
            "serviceAccount": "trainer",
            "tensorboard": f"projects/p/locations/l/tensorboards/{self.experiment}",
        }
        if collection == "customJobs":
            return {"displayName": "job", "jobSpec": spec}
        return {"displayName": "job", "trainingTaskDefinition": CUSTOM_TASK, "trainingTaskInputs": spec}

    def new_vertex_job(self):
        """It is in both collections, and has ended."""
        request = self.vertex_request("trainingPipelines")
        made = self.owner.raw("POST", "/v1/projects/p/locations/l/trainingPipelines", json=request).json()
        return Job(self.owner, made["name"].rpartition("/")[2]).cancel().id

    def new_upload(self):
        return self.owner.post("/uploads", {"workspace": "lab"})["tensorboard"]["id"]

    def own_upload(self, caller):
        """Only its owner and the workspace's admins may delete an upload."""
        made = caller.request("POST", "/uploads", {"workspace": "lab"})
        return made.json()["tensorboard"]["id"] if made.ok else self.new_upload()

    def new_member(self):
        self.admin.call("PUT", f"/workspaces/{self.workspace}/members/spare", {"role": "viewer"})
        return "spare"

    def new_agent(self):
        self.cluster.add_agent("spare", resource_pool="other")
        self.cluster.stop_agent("spare")
        return "spare"


def on_board(body=None, query="", fresh=False):
    return lambda world, _: ([(world.new_board() if fresh else world.board).id], body, query)


def on_trial(body=None):
    return lambda world, _: ([world.trial["id"]], body, "")


def on(parameters=lambda world: [], body=lambda world: None):
    return lambda world, _: (parameters(world), body(world), "")


def own_token(world, caller):
    made = caller.request("POST", "/tokens")
    return [made.json()["tokenId"] if made.ok else 0], {"setRevoked": True}, ""


def workspace(world):
    return [world.workspace]


def experiment(world):
    return [world.experiment]


def new_experiment(world):
    return {"config": {"name": "e", "workspace": "lab"}}


def vertex_job(world):
    return [world.new_vertex_job()]


def vertex_experiment(world):
    return [world.experiment, world.new_vertex_job()]


METRICS = {"group": "training", "metrics": {"stepsCompleted": 1, "metrics": {"avgMetrics": {"loss": 1}}}}
# The path's parameters, the body and the query, for each route that needs any.
SAMPLES = {
    "GET /api/v1/users/{id}": on(lambda world: [1]),
    "GET /api/v1/users/{id}/by-username": on(lambda world: ["admin"]),
    "POST /api/v1/users": on(
        body=lambda world: {"user": {"username": world.name()}, "password": "their-secret"}
    ),
    "PATCH /api/v1/users/{id}": lambda world, caller: ([getattr(caller, "id", 1)], {"displayName": "x"}, ""),
    "DELETE /api/v1/tokens/{id}": own_token,
    "PATCH /api/v1/tokens/{id}": own_token,
    "POST /api/v1/tensorboards": on(
        body=lambda world: {
            "sources": [world.logs],
            "workspaceId": world.workspace,
            "config": {"resources": {"resource_pool": "empty"}},
        }
    ),
    "GET /api/v1/tensorboards/{id}": on_board(),
    "PATCH /api/v1/tensorboards/{id}": on(
        lambda world: [world.board.id], lambda world: {"name": world.name()}
    ),
    "DELETE /api/v1/tensorboards/{id}": on_board(fresh=True),
    "POST /api/v1/tensorboards/{id}/kill": on_board(fresh=True),
    "POST /api/v1/tensorboards/{id}/restart": on_board(fresh=True),
    "POST /api/v1/tensorboards/{id}/set_priority": on_board({"priority": 5}),
    "GET /api/v1/tensorboards/{id}/sources": on_board(),
    "POST /api/v1/tensorboards/{id}/sources": on(
        lambda world: [world.new_board().id], lambda world: {"sources": [world.logs + "/c"]}
    ),
    "DELETE /api/v1/tensorboards/{id}/sources": on_board(query="?source=b", fresh=True),
    "POST /api/v1/tensorboards/{id}/shares": on_board(),
    "GET /api/v1/tensorboards/{id}/shares": on_board(),
    "DELETE /api/v1/tensorboards/{id}/shares/{item}": on(
        lambda world: [world.board.id, world.board.share()["share"]["id"]]
    ),
    "POST /api/v1/tensorboards/{id}/frames": on_board(),
    "POST /api/v1/tensorboards/{id}/snapshots": on_board(),
    "POST /api/v1/uploads": on(body=lambda world: {"workspace": "lab"}),
    "GET /api/v1/uploads/{id}": on(lambda world: [world.new_upload()]),
    "DELETE /api/v1/uploads/{id}": lambda world, caller: ([world.own_upload(caller)], None, ""),
    "GET /api/v1/uploads/{id}/files": on(lambda world: [world.new_upload()]),
    "POST /api/v1/uploads/{id}/files": on(
        lambda world: [world.new_upload()], lambda world: batch_of(piece("tfevents", b"x"))
    ),
    "POST /api/v1/uploads/{id}/finish": on(lambda world: [world.new_upload()]),
    "GET /api/v1/tensorboards/{id}/usage": on_board(),
    **{f"GET /api/v1/tensorboards/{{id}}/{name}": on_board() for name in ("runs", "columns", "scalars")},
    "GET /api/v1/tensorboards/{id}/chart": on_board(query="?tag=loss"),
    "GET /ui/boards/{id}/runs": on_board(),
    "POST /api/v1/experiments/{id}/refresh": on(experiment),
    "POST /api/v1/experiments/import": on(
        body=lambda world: {"experimentId": world.experiment, "source": world.logs + "/b"}
    ),
    "GET /api/v1/folders": lambda world, _: ([], None, f"?uri={world.logs}"),
    "GET /ui/{path}": on(lambda world: ["launch"]),
    "GET /api/v1/tasks/{id}": on_board(),
    "GET /api/v1/tasks/{id}/logs": on_board(),
    "GET /proxy/{id}/{path}": on(lambda world: [world.board.id, "request"]),
    "POST /api/v1/experiments": on(body=new_experiment),
    "PUT /api/v1/experiments/by-external-id/{path}": on(lambda world: [world.name()], new_experiment),
    "GET /api/v1/experiments/{id}": on(experiment),
    "PATCH /api/v1/experiments/{id}": on(experiment, lambda world: {"name": world.name()}),
    "DELETE /api/v1/experiments/{id}": on(lambda world: [world.owner.experiment(workspace="lab")]),
    "DELETE /api/v1/trials/{id}": on(lambda world: [world.owner.trial(world.experiment)["id"]]),
    "GET /api/v1/trials/{id}/workloads": on_trial(),
    "GET /api/v1/experiments/{id}/trials": on(experiment),
    "DELETE /api/v1/experiments/{id}/tensorboard-files": on(experiment),
    "POST /api/v1/experiments/{id}/tensorboard": on(experiment),
    "GET /experiments/{id}/tensorboard": on(experiment),
    "POST /api/v1/jobs": on(
        body=lambda world: {"experimentId": world.experiment, "command": ["true"], "resourcePool": "empty"}
    ),
    "GET /api/v1/jobs/{id}": on(lambda world: [world.job]),
    "POST /api/v1/jobs/{id}/cancel": on(lambda world: [world.job]),
    "DELETE /api/v1/jobs/{id}": on(lambda world: [world.new_job()]),
    "POST /api/v1/jobs/{id}/captures": on(
        lambda world: [world.untraced()], lambda world: {"startStep": 10**8}
    ),
    "GET /api/v1/jobs/{id}/captures": on(lambda world: [world.job]),
    "GET /api/v1/jobs/{id}/captures/{capture}": on(lambda world: [world.traced, 1]),
    "POST /api/v1/jobs/{id}/captures/{capture}/cancel": on(lambda world: [world.traced, 1]),
    "GET /api/v1/jobs/{id}/traces/{path}": on(lambda world: [world.traced, "1/rank-0.pt.trace.json.gz"]),
    "GET /api/v1/jobs/{id}/monitor": on(lambda world: [world.job]),
    "PUT /api/v1/jobs/{id}/monitor": on(lambda world: [world.job], lambda world: {"enabled": False}),
    f"POST {VERTEX}/tensorboards": on(
        body=lambda world: {"displayName": "t", "labels": {"workspace": "lab"}}
    ),
    f"GET {VERTEX}/tensorboards/{{id}}": on(experiment),
    f"DELETE {VERTEX}/tensorboards/{{id}}": on(lambda world: [world.owner.experiment(workspace="lab")]),
    f"GET {VERTEX}/tensorboards/{{id}}/operations/{{item}}": on(lambda world: [world.experiment, "creation"]),
    f"GET {VERTEX}/operations/{{id}}": on(lambda world: ["deletion"]),
    f"POST {VERTEX}/tensorboards/{{id}}/experiments": lambda world, _: (
        experiment(world),
        {},
        f"?tensorboardExperimentId={world.name()}",
    ),
    f"GET {VERTEX}/tensorboards/{{id}}/experiments": on(experiment),
    f"GET {VERTEX}/tensorboards/{{id}}/experiments/{{item}}": on(vertex_experiment),
    f"DELETE {VERTEX}/tensorboards/{{id}}/experiments/{{item}}": on(vertex_experiment),
    f"GET {VERTEX}/tensorboards/{{id}}/experiments/{{item}}/runs": on(vertex_experiment),
    **{
        route: sample
        for name in ("customJobs", "trainingPipelines")
        for route, sample in {
            f"POST {VERTEX}/{name}": on(body=lambda world, name=name: world.vertex_request(name)),
            f"GET {VERTEX}/{name}/{{id}}": on(vertex_job),
            f"POST {VERTEX}/{name}/{{id}}:cancel": on(vertex_job),
            f"DELETE {VERTEX}/{name}/{{id}}": on(vertex_job),
        }.items()
    },
    "POST /api/v1/trials": on(body=lambda world: {"experimentId": world.experiment}),
    "PUT /api/v1/trials": on(
        body=lambda world: {"createTrialRequest": {"experimentId": world.experiment}, "externalTrialId": "t"}
    ),
    "GET /api/v1/trials/{id}": on_trial(),
    "PATCH /api/v1/trials/{id}": on_trial(),
    "POST /api/v1/trials/{id}/start": on_trial(),
    "POST /api/v1/trials/{id}/metrics": on_trial(METRICS),
    "POST /api/v1/trials/{id}/progress": on_trial({"progress": 0.5}),
    "POST /api/v1/trials/{id}/runner/metadata": on_trial(),
    "GET /api/v1/trials/{id}/logs": on_trial(),
    "POST /api/v1/runs/start": on(body=lambda world: {"runId": world.trial["id"]}),
    "GET /api/v1/runs/{id}/metadata": on_trial(),
    "POST /api/v1/runs/{id}/metadata": on_trial(),
    "POST /api/v1/checkpoints": on(body=lambda world: {"taskId": world.trial["taskId"], "uuid": "u"}),
    "POST /task-logs": on(body=lambda world: [{"task_id": world.trial["taskId"], "log": "x"}]),
    "DELETE /api/v1/agents/{id}": on(lambda world: [world.new_agent()]),
    "POST /api/v1/agents/{id}/enable": on(lambda world: ["a"]),
    "POST /api/v1/agents/{id}/disable": on(lambda world: ["a"], lambda world: {"drain": True}),
    "POST /api/v1/workspaces": on(body=lambda world: {"name": world.name()}),
    "GET /api/v1/workspaces/{id}": on(workspace),
    "PATCH /api/v1/workspaces/{id}": on(workspace),
    "DELETE /api/v1/workspaces/{id}": on(lambda world: [world.admin.add_workspace(world.name())]),
    "GET /api/v1/workspaces/{id}/members": on(workspace),
    "PUT /api/v1/workspaces/{id}/members/{item}": on(
        lambda world: [world.workspace, "spare"], lambda world: {"role": "viewer"}
    ),
    "DELETE /api/v1/workspaces/{id}/members/{item}": on(lambda world: [world.workspace, world.new_member()]),
}
# Their answer to somebody who is let in.
SUCCESSES = {"POST /logout": 303, "POST /device": 404, "GET /experiments/{id}/tensorboard": 303}


class Placeholders(dict):
    def __missing__(self, name):
        return f"{{{name}}}"


def attempt(world, route, name):
    caller = world.callers[name]
    if route.endswith("/logout") and name in CALLERS[2:]:
        caller = Api(caller.url, caller.post("/tokens")["token"])
    method, path = route.format_map(Placeholders(project="p", location="l")).split()
    assert route in SAMPLES or "{" not in path, f"add a sample of {route}"
    parameters, body, query = SAMPLES.get(route, on())(world, caller)
    for parameter in parameters:
        path = path[: path.index("{")] + str(parameter) + path[path.index("}") + 1 :]
    status = caller.raw(
        method, path + query, **{"data" if isinstance(body, bytes) else "json": body}
    ).status_code
    return OK if status == SUCCESSES.get(route, OK) else status


@pytest.fixture
def world(make_job_cluster, folder):
    cluster = make_job_cluster(
        resource_pools=[{"pool_name": name} for name in ("default", "empty", "other", "jobs")],
        resource_manager={"default_aux_resource_pool": "empty"},
        jobs={"service_accounts": ["trainer"]},
        security={"writable_paths": [str(folder / "logs")]},
        uploads=storage_in(folder),
    )
    cluster.add_agent(python=str(STAND_IN_BOARD))
    cluster.api.add_user("spare")
    return World(cluster)


def test_every_route_follows_its_rule_for_every_caller(world):
    assert set(SAMPLES) <= set(ROUTES)
    expected, seen = {}, {}
    for route, rule in ROUTES.items():
        if rule != "open":
            expected[route] = OUTCOMES[rule]
            seen[route] = [attempt(world, route, name) for name in CALLERS]
    assert seen == expected


def test_the_open_routes_are_only_those_of_logging_in_and_of_static_files():
    assert {route.split()[1] for route, rule in ROUTES.items() if rule == "open"} == {
        *("/healthz", "/readyz", "/metrics", "/info", "/api/v1/master", "/ca.crt", "/agent-tunnel"),
        *("/api/v1/auth/login", "/api/v1/auth/device", "/api/v1/auth/device/token"),
        *("/login", "/oidc/sso", "/oidc/callback", "/share", "/det/interactive/{path}"),
        *("/static/{path}", "/static/tensorboard/{path}", "/font-roboto/{path}", "/python/{name}"),
        *("/share/runs", "/share/frame", "/embed/{id}/{path}"),
    }


def test_no_list_shows_a_stranger_anything_of_the_workspace(world):
    lists = [route.split()[1] for route, rule in ROUTES.items() if rule == "user" and route.startswith("GET")]

    def words_seen_by(name):
        texts = "".join(world.callers[name].raw("GET", path).text for path in lists if "{" not in path)
        return [word in texts for word in (world.board.id, world.board["name"], '"lab"', "mnist")]

    assert words_seen_by("viewer") == [True] * 4
    assert words_seen_by("stranger") == [False] * 4
