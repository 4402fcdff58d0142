import asyncio
import os
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from judgeflow import loop
from judgeflow.errors import InputError
from judgeflow.judge.isolated import IsolatedFunction

FUNCTIONS = """
import asyncio, os, re, signal, sys, time
with open("imports", "a") as log:
    log.write("x")

def act(what):
    with open("calls", "a") as log:
        log.write(f"{what}\\n")
    if what in ("spin", "sleep"):
        with open(what, "w") as file:
            file.write(str(os.getpid()))
        re.match("(a+)+$", "a" * 80 + "b") if what == "spin" else time.sleep(600)
    if what == "exit": os._exit(7)
    if what == "kill": os.kill(os.getpid(), signal.SIGKILL)
    if what == "quit": sys.exit(3)
    if what == "raise": raise KeyError("city")
    if what == "object": return object()
    if what == "read": return input()
    print("noise")
    return what

async def meet(count):
    open(f"here-{os.getpid()}", "w").close()
    while sum(name.startswith("here-") for name in os.listdir()) < count:
        await asyncio.sleep(0.05)
    return count
"""
WITH_THREAD = "import threading, time\nthreading.Thread(target=time.sleep, args=(600,)).start()\n"


@pytest.fixture(autouse=True)
def functions(empty_folder):
    Path("light.py").write_text(FUNCTIONS)
    Path("threaded.py").write_text(WITH_THREAD + FUNCTIONS)


def call_each(target, arguments, **options):
    async def calls():
        async with IsolatedFunction(target, **options) as function:
            return await asyncio.gather(*map(function.call, arguments))

    return loop.run(calls())


def has_ended(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize("module", ["light", "threaded"])
def test_each_fault_costs_its_own_call_and_nothing_is_repeated(module, capfd):
    faults = ["spin", "exit", "kill", "quit", "raise", "object", "read"]
    arguments = [item for n, fault in enumerate(faults) for item in (*range(n * 20, n * 20 + 20), fault)]
    returned = dict(zip(arguments, call_each(f"{module}:act", arguments, timeout=2, concurrency=2), strict=True))
    assert [returned[n].value for n in range(140)] == list(range(140))
    assert [fault for fault in faults if returned[fault].timed_out] == ["spin"]
    assert "exit code 7" in returned["exit"].error
    assert "signal 9" in returned["kill"].error
    assert returned["quit"].error.startswith("SystemExit: 3")
    assert returned["raise"].error.startswith(f"KeyError: 'city' ({module}.py, line")
    assert "type object" in returned["object"].error
    assert returned["read"].error.startswith("EOFError")
    assert sorted(Path("calls").read_text().split()) == sorted(map(str, arguments))
    assert has_ended(int(Path("spin").read_text()))
    assert capfd.readouterr().out == ""


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
def test_many_calls_run_at_once_from_one_import():
    assert [call.value for call in call_each("light:meet", [32] * 32, timeout=60)] == [32] * 32
    assert Path("imports").read_text() == "x"


def test_a_module_that_holds_a_connection_is_not_forked():
    Path("connected.py").write_text("import sqlite3\ndb = sqlite3.connect('db')\n" + FUNCTIONS)
    assert [call.value for call in call_each("connected:meet", [3] * 3, timeout=60, concurrency=3)] == [3] * 3
    assert Path("imports").read_text() == "xxx"


def test_a_module_that_loads_only_once_still_serves_every_call():
    Path("single.py").write_text("lock = open('lock', 'x')\n" + FUNCTIONS)
    assert [call.value for call in call_each("single:act", range(9), timeout=60, concurrency=3)] == list(range(9))


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("", "no attribute 'f'"),
        ("f = 3", "not a callable"),
        ("import absent_package", "No module named 'absent_package'"),
        ("def f(:", "SyntaxError"),
        ("import os; os._exit(1)", "ended the process"),
    ],
)
def test_what_cannot_be_imported_is_refused(source, cause):
    Path("broken.py").write_text(source)
    with pytest.raises(InputError, match=cause):
        call_each("broken:f", [], timeout=1)


def test_workers_end_when_idle_and_return_when_needed(monkeypatch):
    monkeypatch.setattr("judgeflow.judge.isolated.IDLE_SECONDS", 0.05)

    async def calls():
        async with IsolatedFunction("os:getpid", timeout=60) as function:
            first = (await function.call()).value
            while not has_ended(first):  # noqa: ASYNC110
                await asyncio.sleep(0.05)
            await asyncio.sleep(0.1)
            return first, (await function.call()).value

    first, second = loop.run(calls())
    assert second not in (first, None)


@pytest.mark.parametrize(
    ("module", "hang", "timeout"), [("light", "spin", 600), ("threaded", "sleep", 600), ("threaded", "spin", 1)]
)
def test_a_hung_worker_does_not_outlive_a_killed_command(module, hang, timeout):
    script = (
        "import asyncio\nfrom judgeflow.judge.isolated import IsolatedFunction\n"
        f"async def main(): await IsolatedFunction('{module}:act', timeout={timeout}).call('{hang}')\n"
        "asyncio.run(main())"
    )
    with subprocess.Popen([sys.executable, "-c", script]) as command:
        while not (os.path.exists(hang) and Path(hang).read_text()):
            assert command.poll() is None
            time.sleep(0.05)
        command.kill()
    pid, deadline = int(Path(hang).read_text()), time.monotonic() + 30
    while not has_ended(pid):
        assert time.monotonic() < deadline
        time.sleep(0.05)
