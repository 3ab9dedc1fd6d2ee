import json
import subprocess

import pytest

from harness.api import OPENAPI
from harness.system import ROOT


def for_testing(ids):
    """With IDs that exist, so that requests get past the 404, and no followed replies, which never end."""
    described = json.loads(json.dumps(OPENAPI))
    for path, item in described["paths"].items():
        known = ids.get(path.removeprefix("/api/v1/").partition("/{id}")[0])
        for parameter in item.get("parameters", []):
            if known and parameter["name"] == "id":
                parameter["schema"] = {"enum": [str(known)]}
        if path.endswith("/logs"):  # lines of JSON, which the other tests check one by one
            item["get"]["responses"]["200"]["content"] = {"application/json": {}}
        if operation := item.get("get"):
            operation["parameters"] = [
                one for one in operation.get("parameters", []) if one["name"] != "follow"
            ]
    for path in ("tensorboards", "workspaces"):
        described["paths"][f"/api/v1/{path}/{{id}}"]["delete"]["parameters"] = [
            {"name": "id", "in": "path", "required": True, "schema": {"type": "string"}}
        ]
    return described


@pytest.mark.heavy(part="schema")
@pytest.mark.timeout(1800)
def test_schemathesis_finds_no_server_error_or_undescribed_reply(quick_cluster, folder):
    api = quick_cluster.api
    board = api.launch(quick_cluster.logs).running().id
    ids = {"tensorboards": board, "tasks": board, "experiments": api.experiment(), "agents": "a", "users": 1}
    ids["trials"] = ids["runs"] = api.trial(ids["experiments"])["id"]
    ids["workspaces"] = api.add_workspace("vision")
    # Not the first, whom it may well deactivate.
    user = api.add_user("tester", admin=True)
    (folder / "openapi.json").write_text(json.dumps(for_testing(ids)))
    options = {
        "--url": quick_cluster.url,
        "--header": f"Authorization: Bearer {user.token}",
        "--checks": "status_code_conformance,content_type_conformance,response_schema_conformance",
        "--phases": "coverage,fuzzing",
        "--max-examples": "50",
        "--seed": "1",
        "--exclude-path-regex": "logout",
    }
    command = [ROOT / "build/schemathesis-venv/bin/schemathesis", "run", "openapi.json"]
    arguments = [part for option in options.items() for part in option]
    result = subprocess.run([*command, *arguments], cwd=folder, capture_output=True, text=True)
    print(result.stdout[-20000:])
    assert result.returncode == 0
    # Each 500 is logged so.
    assert [line for line in quick_cluster.master.log().splitlines() if line.split()[1] == "error"] == []
    assert user.get("/me")["user"]["admin"]
