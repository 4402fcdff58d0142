"""The files in deploy/."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import pytest
import yaml

from judgeflow.regress.baselines import find_baseline
from judgeflow.store import Store
from tests.regress.made_suite import judge, write_project

ROOT = Path(__file__).resolve().parents[2]


def test_a_process_worker_runs_the_suite_that_prefect_yaml_deploys(prefect_server, endpoint, tmp_path, s3):
    write_project("project", "name: nightly\ntests: [{metric: even.yaml, dataset: rows.csv, model: judge}]", rows=10)
    endpoint.reply = judge()
    environment = {**os.environ, "JUDGEFLOW_PROJECT": str(tmp_path / "project"), "JUDGEFLOW_STORE": s3}

    def prefect(*arguments):
        command = [sys.executable, "-m", "prefect", "--no-prompt", *arguments]
        ended = subprocess.run(command, env=environment, capture_output=True, text=True)
        assert ended.returncode == 0, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    prefect("work-pool", "create", "judgeflow", "--type", "process", "--overwrite")
    prefect("deploy", "--all", "--prefect-file", shutil.copy(ROOT / "deploy/prefect.yaml", tmp_path))
    with httpx.Client(base_url=prefect_server, trust_env=False, timeout=60) as api:
        nightly = api.get("/deployments/name/regress/nightly").json()
        assert nightly["schedules"][0]["schedule"]["cron"] == "0 3 * * *"
        assert "suite" in nightly["parameter_openapi_schema"]["properties"]
        run = api.post(f"/deployments/{nightly['id']}/create_flow_run", json={}).json()
        output = prefect("worker", "start", "--pool", "judgeflow", "--run-once")
        assert api.get(f"/flow_runs/{run['id']}").json()["state_type"] == "COMPLETED", output
    assert find_baseline(Store(s3), "even")


def test_compose_publishes_ports_on_loopback_only():
    services = yaml.safe_load((ROOT / "deploy/compose.yaml").read_text())["services"]
    ports = [port for service in services.values() for port in service.get("ports", [])]
    assert ports
    assert all(port.startswith("127.0.0.1:") for port in ports)


@pytest.mark.parametrize(
    "command",
    [
        ["actionlint", "github-actions.yaml"],
        ["docker-compose", "-f", "compose.yaml", "config", "--quiet"],
    ],
)
def test_a_file_passes_its_own_linter(command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not on PATH")
    secrets = dict.fromkeys(["S3_SECRET", "PREFECT_PASSWORD", "POSTGRES_PASSWORD"], "secret") | {"PROJECT": str(ROOT)}
    ended = subprocess.run(command, cwd=ROOT / "deploy", env=os.environ | secrets, capture_output=True, text=True)
    assert ended.returncode == 0, ended.stdout + ended.stderr
