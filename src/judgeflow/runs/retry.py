"""The judge of an earlier run, ready to be asked again."""

import os

from judgeflow.errors import InputError
from judgeflow.judge.spec import JudgeSpec, Voter
from judgeflow.options import JudgeOptions
from judgeflow.runs.record import Manifest
from judgeflow.settings import OWN_KEY, Endpoint, load_settings


def spec_for_retry(manifest: Manifest, options: JudgeOptions) -> JudgeSpec:
    if manifest.kind == "logs":
        raise InputError("Log units that got no verdict still count as new. Judge them with `logs test --new`.")
    if manifest.kind == "agent":
        raise InputError(f"To judge an agent's answers again: judgeflow agent run --answers {manifest.run_id}")
    if not manifest.spec or manifest.spec.made_by or manifest.kind not in ("test", "score"):
        raise InputError(f"Run {manifest.run_id} is not a judge's test on a dataset. Repeat its command instead.")
    return _paced(manifest.spec, options)


def _paced(spec: JudgeSpec, options: JudgeOptions) -> JudgeSpec:
    return spec.model_copy(
        update={
            "voters": tuple(_paced_voter(voter, options) for voter in spec.voters),
            "parts": tuple(_paced(part, options) for part in spec.parts),
            "timeout": options.timeout or spec.timeout,
            "max_tokens": options.max_tokens or spec.max_tokens,
        }
    )


def _paced_voter(voter: Voter, options: JudgeOptions) -> Voter:
    if not (endpoint := voter.endpoint):
        return voter
    _require_own_key(endpoint, options)
    pace = {"concurrency": options.concurrency or endpoint.concurrency, "rpm": options.rpm or endpoint.rpm}
    return voter.model_copy(update={"endpoint": endpoint.model_copy(update=pace)})


def _require_own_key(endpoint: Endpoint, options: JudgeOptions) -> None:
    """A stored run, perhaps someone else's, does not get to say where today's keys go."""
    if not os.getenv(endpoint.api_key_env or ""):
        return
    settings = load_settings()
    default = settings.model_copy(update={"provider": None}).endpoint(JudgeOptions())
    allowed = {(known.base_url, known.api_key_env) for known in (default, *settings.providers.values())}
    if (endpoint.base_url, endpoint.api_key_env) not in allowed | {(options.base_url, OWN_KEY)}:
        remedy = f"Add --base-url {endpoint.base_url}" if endpoint.api_key_env == OWN_KEY else "Set it up as it was"
        raise InputError(
            f"The run was judged at {endpoint.base_url}, and nothing here says that {endpoint.api_key_env} "
            f"belongs to that address. {remedy}."
        )
