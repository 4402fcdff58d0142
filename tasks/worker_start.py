"""Dask imports this in each local worker as it starts."""

import gc
import importlib
import signal

# Ctrl-C reaches the whole process group. The flow then stops each worker, once its verdicts are stored.
signal.signal(signal.SIGINT, signal.SIG_IGN)

gc.disable()
for _module in ("judgeflow.tasks.steps", "judgeflow.endpoint.chat", "prefect.task_engine", "prefect_dask"):
    importlib.import_module(_module)
gc.freeze()
gc.set_threshold(50_000)
gc.enable()
