import subprocess

import pytest

from harness.system import ROOT


@pytest.mark.heavy
@pytest.mark.timeout(1200)
def test_schemathesis_finds_no_server_error_or_undescribed_reply(quick_cluster):
    api = quick_cluster.api
    board = api.launch(quick_cluster.logs).running()
    api.trial(api.experiment())
    api.add_workspace("vision")
    # A second admin, as it may well deactivate the first.
    user = api.add_user("tester", admin=True)
    options = {
        "--url": quick_cluster.url,
        "--header": f"Authorization: Bearer {user.token}",
        "--checks": "status_code_conformance,content_type_conformance,response_schema_conformance",
        "--max-examples": "100",
        "--seed": "1",
        # These would end its session, or never end.
        "--exclude-path-regex": "logout|^/proxy|^/agent-link",
    }
    command = [ROOT / "build/schemathesis-venv/bin/schemathesis", "run", ROOT / "docs/openapi.yaml"]
    result = subprocess.run(
        [*command, *(part for option in options.items() for part in option)],
        cwd=quick_cluster.folder,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stdout[-20000:]
    assert " ERROR " not in quick_cluster.master.log().upper()
    assert quick_cluster.master.alive() and board.id
