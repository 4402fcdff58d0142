"""`run_flow` in processes of its own, as a command uses it."""

import os
import signal
import socket
import sqlite3
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import httpx
import psutil
import pytest

FLOWS = """
import time
from prefect import flow, get_run_logger, task
from judgeflow.errors import InputError

@task
def step(job):
    get_run_logger().warning("noise")
    if job == "fail":
        raise InputError("Give a better file.")
    if job == "wait":
        print("waiting", flush=True)
        time.sleep(200)
    return 1

@flow
def work(job, count, store):
    try:
        return sum(step(job) for _ in range(count))
    finally:
        print("unwound", flush=True)
"""
COMMAND = """
import sys
from judgeflow.errors import JudgeflowError
from judgeflow.flows.launch import run_flow
from judgeflow.flows.registry import FLOWS
from judgeflow.store import Store

FLOWS["work"] = ("some_flows",)
try:
    print(run_flow("work", Store("store"), job=sys.argv[1], count=int(sys.argv[2])))
except JudgeflowError as error:
    print(type(error).__name__, error)
    sys.exit(error.exit_code)
except KeyboardInterrupt:
    sys.exit(130)
"""


@pytest.fixture(scope="module")
def state(tmp_path_factory):
    return tmp_path_factory.mktemp("state")


@pytest.fixture
def start(tmp_path, state):
    (tmp_path / "some_flows.py").write_text(FLOWS)
    started = []

    def start(job, count=1, **variables):
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT_")}
        own = {"XDG_STATE_HOME": str(state), "PREFECT_HOME": str(tmp_path / "users-prefect")}
        started.append(
            subprocess.Popen(
                [sys.executable, "-c", COMMAND, job, str(count)],
                cwd=tmp_path,
                env=inherited | own | variables,
                stdout=subprocess.PIPE,
                stderr=subprocess.PIPE,
                text=True,
                start_new_session=True,
            )
        )
        return started[-1]

    yield start
    for command in started:
        command.kill()
        command.communicate()


@pytest.fixture
def dead_address():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{unused.getsockname()[1]}"


def recorded(state, table):
    database = max(state.glob("judgeflow/*/prefect.db"), key=lambda path: path.parent.stat().st_mtime)
    with closing(sqlite3.connect(database)) as connection:
        return dict(connection.execute(f"select state_type, count(*) from {table} group by 1"))


def server_of(command):
    assert command.stdout.readline() == "waiting\n"
    (server,) = (child for child in psutil.Process(command.pid).children() if "server_main" in str(child.cmdline()))
    return server


def test_two_commands_at_once_keep_every_task_record_and_print_nothing_else(start, state, tmp_path, dead_address):
    users_database = f"sqlite+aiosqlite:///{tmp_path}/users.db"
    commands = [
        start("add", 100, PREFECT_API_DATABASE_CONNECTION_URL=users_database),
        start("add", 100, HTTP_PROXY=dead_address, http_proxy=dead_address, NO_PROXY="", no_proxy=""),
    ]
    assert [command.communicate() for command in commands] == [("unwound\n100\n", "")] * 2
    assert recorded(state, "task_run") == {"COMPLETED": 200}
    assert not list(tmp_path.rglob("*.db"))


def test_the_server_ends_after_its_command_is_killed(start):
    command = start("wait")
    server = server_of(command)
    command.kill()
    _, alive = psutil.wait_procs([server], timeout=30)
    assert not alive or server.status() == psutil.STATUS_ZOMBIE


def test_ctrl_c_unwinds_the_flow_and_is_recorded_before_the_server_ends(start, state):
    command = start("wait")
    server = server_of(command)
    os.killpg(command.pid, signal.SIGINT)
    assert command.communicate() == ("unwound\n", "")
    assert command.returncode == 130
    assert not server.is_running()
    assert recorded(state, "flow_run") == {"CRASHED": 1}


def test_sigterm_unwinds_the_flow_and_cuts_the_run_short(start, prefect_server):
    command = start("wait", PREFECT_API_URL=prefect_server)
    assert command.stdout.readline() == "waiting\n"
    assert not psutil.Process(command.pid).children()
    command.terminate()
    assert command.communicate() == (
        "unwound\nCutShort Stopped by SIGTERM. Run the same command again to continue.\n",
        "",
    )
    assert command.returncode == 3


def test_a_tasks_error_comes_out_as_itself(start, prefect_server):
    command = start("fail", PREFECT_API_URL=prefect_server)
    assert command.communicate() == ("unwound\nInputError Give a better file.\n", "")


def test_an_unreachable_server_in_the_users_profile_is_named(start, tmp_path, dead_address):
    (tmp_path / "users-prefect").mkdir()
    profiles = f'active = "team"\n[profiles.team]\nPREFECT_API_URL = "{dead_address}/api"\n'
    (tmp_path / "users-prefect/profiles.toml").write_text(profiles)
    command = start("add")
    out, err = command.communicate()
    assert out.startswith(f"InputError Cannot use the Prefect server at {dead_address}/api")
    assert (command.returncode, err) == (2, "")


def test_pages_from_elsewhere_cannot_use_the_api(prefect_server):
    def status(**headers):
        return httpx.post(f"{prefect_server}/flows/filter", headers=headers, trust_env=False, timeout=60).status_code

    assert status() == status(origin=prefect_server.removesuffix("/api")) == 200
    assert status(origin="https://example.com") == status(host="example.com") == 403


def test_writers_that_meet_all_succeed_without_retrying(prefect_server):
    with httpx.Client(base_url=prefect_server, trust_env=False, timeout=120) as api, ThreadPoolExecutor(3) as threads:
        flow = api.post("/flows/", json={"name": "crowded"}).json()
        deployment = api.post("/deployments/", json={"name": "crowded", "flow_id": flow["id"]}).json()
        answers = threads.map(
            lambda _: api.post(f"/deployments/{deployment['id']}/create_flow_run", json={}), range(12)
        )
        assert {answer.status_code for answer in answers} == {201}
