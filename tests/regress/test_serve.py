"""One real `judgeflow serve`, which these tests share and take in order: starting it is costly."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress

import httpx
import psutil
import pytest
from playwright.sync_api import expect

from tests.mock_endpoint import MockEndpoint
from tests.regress.made_suite import Webhook, judge, write_project, write_rows

pytestmark = [pytest.mark.xdist_group("serve"), pytest.mark.timeout(900)]

PATIENCE = 400
WATCH, WATCH_SECONDS = "model-watch/model-watch", 3600
SUITE = """
name: nightly
schedule: "0 3 1 1 *"
watch_seconds: {seconds}
notify: {hook}
tests:
  - {{metric: even.yaml, dataset: rows.csv, model: judge}}
"""
EVERY_MINUTE = """
schedule: "* * * * *"
tests:
  - {metric: short.yaml, dataset: rows.csv}
"""


def eventually(find):
    deadline = time.monotonic() + PATIENCE
    while not (found := find()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(1)
    return found


class Served:
    def __init__(self, folder, endpoint, hook):
        self.folder, self.endpoint, self.hook = folder, endpoint, hook
        self.environment = {**os.environ, "OPENAI_BASE_URL": endpoint.url, "OPENAI_API_KEY": "sk-test"}
        self.process = None

    def command(self, *arguments, **options):
        line = [sys.executable, "-c", "from judgeflow.cli.main import main; raise SystemExit(main())", *arguments]
        return subprocess.Popen(line, cwd=self.folder, env=self.environment, stdout=subprocess.PIPE, **options)

    def start(self, *suites):
        with (self.folder / "serve.log").open("a") as log:
            self.process = self.command("serve", *suites, "--port", "0", "--json", stderr=log)
        line = self.process.stdout.readline()
        assert line, self.log
        self.about = json.loads(line)
        self.api = httpx.Client(base_url=self.about["api"], trust_env=False, timeout=120)

    def stop(self, how):
        """Gives the processes that it had started."""
        started = psutil.Process(self.process.pid).children(recursive=True)
        self.process.send_signal(how)
        self.process.wait(PATIENCE)
        self.process.stdout.close()
        return started

    @property
    def log(self):
        return (self.folder / "serve.log").read_text()

    def find(self, kind, **filters):
        return self.api.post(f"/{kind}/filter", json=filters).raise_for_status().json()

    def deployment(self, name):
        return self.api.get(f"/deployments/name/{name}").raise_for_status().json()

    def runs(self, deployment, *states):
        states = states or ("PENDING", "RUNNING", "COMPLETED", "FAILED", "CRASHED")
        wanted = {"state": {"type": {"any_": states}}}
        return self.find("flow_runs", deployments={"name": {"any_": [deployment]}}, flow_runs=wanted)

    def ended(self, deployment, count):
        return eventually(
            lambda: len(found := self.runs(deployment, "COMPLETED", "FAILED", "CRASHED")) >= count and found
        )

    def run(self, name):
        self.api.post(f"/deployments/{self.deployment(name)['id']}/create_flow_run", json={}).raise_for_status()

    def stop_cron_once_fired(self):
        """A run each minute would crowd out the others on a slow machine."""
        if self.runs("minutely"):
            self.api.post(f"/deployments/{self.deployment('regress/minutely')['id']}/pause_deployment")
            for run in self.runs("minutely", "SCHEDULED"):
                self.api.delete(f"/flow_runs/{run['id']}")

    def look(self):
        """One look of the watch, without waiting for its interval."""
        self.stop_cron_once_fired()
        before = len(self.runs("model-watch"))
        eventually(lambda: not self.deployment(WATCH)["global_concurrency_limit"]["active_slots"])
        self.run(WATCH)
        assert {run["state_type"] for run in self.ended("model-watch", before + 1)} == {"COMPLETED"}, self.log

    def events(self, name):
        return self.find("events", filter={"event": {"name": [name]}})["events"]


def alive(processes):
    def is_alive(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
        return False

    return list(filter(is_alive, processes))


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    with MockEndpoint() as endpoint, Webhook() as hook:
        endpoint.reply = judge()
        write_project(folder, SUITE.format(seconds=WATCH_SECONDS, hook=hook.url))
        (folder / "minutely.yaml").write_text(EVERY_MINUTE)
        (folder / "short.yaml").write_text("output: boolean\nscorer: checks:short\n")
        (folder / "checks.py").write_text("def short(output):\n    return len(output) < 2\n")
        served = Served(folder, endpoint, hook)
        try:
            served.start("suite.yaml", "minutely.yaml")
            yield served
        finally:
            if served.process and served.process.poll() is None:
                served.stop(signal.SIGKILL)


def test_each_metric_suite_and_flow_has_a_deployment_with_a_described_form(served):
    expected = {"test-metric/even", "regress/nightly", "model-watch/model-watch", "sweep/sweep", "distill/distill"}
    assert expected <= {*served.about["deployments"]}
    assert len(served.find("deployments")) == len(served.about["deployments"])
    metric = served.deployment("test-metric/even")
    assert metric["parameters"]["options"] == {"model": "judge"}
    schema = metric["parameter_openapi_schema"]
    assert schema["properties"]["dataset"]["description"].startswith("A table")
    assert schema["definitions"]["DatasetTestOptions"]["properties"]["max_failed"]["default"] == 0.01


def test_the_watch_makes_the_first_baseline_and_then_stays_quiet(served):
    (run,) = served.ended("nightly", 1)
    assert (run["state_type"], run["name"]) == ("COMPLETED", "regress suite.yaml"), served.log
    # Logs and events reach the server in batches, after the run's state.
    of_run = {"flow_run_id": {"any_": [run["id"]]}}
    eventually(lambda: "Test 1 of 1: even" in [line["message"] for line in served.find("logs", logs=of_run)])
    served.look()
    assert (len(served.runs("nightly")), served.hook.received) == (1, [])
    assert served.deployment(WATCH)["schedules"][0]["schedule"]["interval"] == WATCH_SECONDS
    assert eventually(lambda: served.runs("model-watch", "SCHEDULED"))[0]["auto_scheduled"]


def test_a_new_model_version_leads_to_one_regression_run_and_one_notification(served):
    served.endpoint.model, served.endpoint.reply = "mock-v2", judge(wrong=range(12))
    served.look()
    assert sorted(run["state_type"] for run in served.ended("nightly", 2)) == ["COMPLETED", "FAILED"]
    served.look()
    assert (len(served.runs("nightly")), len(served.hook.received)) == (2, 1)
    assert "mock-v1 → mock-v2" in served.hook.received[0]["text"]
    assert len(eventually(lambda: served.events("judgeflow.regression"))) == 1
    assert "regress suite.yaml: failed. nightly: of 1 test" in served.log
    assert "even, judged by judge: it now answers as mock-v2." in served.log


def test_other_verdicts_under_the_same_version_lead_to_one_run_and_one_notification(served):
    served.endpoint.reply = judge(wrong=range(30))
    served.look()
    served.ended("nightly", 3)
    assert (len(served.runs("nightly")), len(served.hook.received)) == (3, 2)
    eventually(lambda: served.events("judgeflow.model.changed")[0]["payload"]["changes"][0]["reason"] == "verdicts")


def test_the_ui_starts_a_metric_on_another_dataset_and_shows_its_score(served, chromium):
    write_rows(served.folder / "other.csv", range(100, 117))
    context = chromium.new_context(viewport={"width": 1400, "height": 1000})
    context.set_default_timeout(PATIENCE * 1000 / 4)
    # The test must reach no other host, whatever Prefect's pages ask for.
    context.route(lambda url: not url.startswith(served.about["ui"]), lambda route: route.abort())
    page = context.new_page()
    page.goto(f"{served.about['ui']}/deployments/deployment/{served.deployment('test-metric/even')['id']}")
    page.get_by_role("button", name="Run", exact=True).click()
    page.get_by_role("menuitem", name="Custom run").click()
    page.get_by_label("dataset").first.fill("other.csv")
    # Routed requests move only while Playwright waits.
    with page.expect_response("**/create_flow_run"):
        page.get_by_role("button", name="Submit").click()
    (run,) = served.ended("even", 1)
    assert (run["state_type"], run["name"]) == ("COMPLETED", "even.yaml on other.csv")
    (artifact,) = served.find("artifacts", artifacts={"flow_run_id": {"any_": [run["id"]]}})
    assert "17 of 17 judged" in artifact["data"]
    page.goto(f"{served.about['ui']}/artifacts/artifact/{artifact['id']}")
    # The page draws itself more than once, so each look waits.
    expect(page.get_by_role("heading", name="Confusion matrix")).to_be_visible(timeout=PATIENCE * 250)
    expect(page.get_by_role("cell", name="17 of 17 judged")).to_be_visible(timeout=PATIENCE * 250)
    context.close()


def test_other_commands_use_this_server_and_a_second_serve_is_refused(served):
    again = served.command("serve", stderr=subprocess.PIPE, text=True)
    assert served.about["api"] in again.communicate()[1]
    assert again.returncode == 2
    tested = served.command("test", "even.yaml", "rows.csv", "--model", "judge", "--limit", "5")
    tested.communicate()
    runs = served.find("flow_runs", flow_runs={"name": {"any_": ["even.yaml on rows.csv"]}})
    assert (tested.returncode, [run["state_type"] for run in runs]) == (0, ["COMPLETED"])


def test_a_cron_schedule_fires(served):
    run, *_ = served.ended("minutely", 1)
    served.stop_cron_once_fired()
    assert (run["auto_scheduled"], run["state_type"]) == (True, "COMPLETED"), served.log


def test_killing_it_leaves_no_process_and_a_restart_duplicates_nothing(served):
    before = {deployment["name"]: deployment["id"] for deployment in served.find("deployments")}
    asked, served.endpoint.reply = len(served.endpoint.calls), lambda _: asyncio.sleep(PATIENCE)
    served.run("regress/nightly")
    eventually(lambda: len(served.endpoint.calls) > asked)
    started = served.stop(signal.SIGKILL)
    assert len(started) >= 2
    eventually(lambda: not alive(started))

    served.endpoint.reply = judge(wrong=range(30))
    served.start("suite.yaml")
    del before["minutely"]
    assert {deployment["name"]: deployment["id"] for deployment in served.find("deployments")} == before
    nightly = served.deployment("regress/nightly")
    assert ([schedule["active"] for schedule in nightly["schedules"]], nightly["paused"]) == ([True], False)
    assert nightly["global_concurrency_limit"]["active_slots"] == 0
    assert (len(served.find("automations")), served.runs("nightly", "RUNNING")) == (1, [])


def test_stopping_it_leaves_no_process(served):
    assert not alive(served.stop(signal.SIGTERM))
    assert served.process.returncode == 0
    assert "Traceback" not in served.log


def test_a_port_in_use_is_named(capsys):
    from judgeflow.cli.main import run

    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert run(["serve", "--port", str(port)]) == 2
    assert f"port {port}" in capsys.readouterr().err
