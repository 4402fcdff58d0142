"""Ask a model, under the one retry policy that every entry point shares."""

import asyncio
import random
import time
from dataclasses import replace
from typing import Any, NoReturn

import httpx2
import openai
import orjson

from judgeflow.endpoint.allowance import Allowance
from judgeflow.endpoint.answer import Answer, read_completion, refuse_if_prompt_was_cut
from judgeflow.endpoint.client import CONNECTION_ERRORS, TIMEOUT, client_for
from judgeflow.endpoint.dialect import Dialect, Messages, Sampling
from judgeflow.endpoint.faults import FATAL, ROW_STATUS, Cause, Fault, fatal_error, fault_of
from judgeflow.endpoint.limiter import Slot, limiter_for
from judgeflow.endpoint.prices import BYTES_PER_TOKEN, price_of
from judgeflow.endpoint.rates import retry_after
from judgeflow.errors import CutShort, InputError, JudgeflowError
from judgeflow.judge.protocol import Status, Usage
from judgeflow.judge.spec import DEFAULT_TIMEOUT, Voter

ATTEMPTS = 5
# A row that is there at outage after outage is their cause.
OUTAGES_FORGIVEN = 3
BACK_OFF_SECONDS = 0.25
SUSPICIOUS_STREAK = 10
OUTAGE_SECONDS = 20.0
FIRST_CONTACT_SECONDS = 1.5
RATE_LIMITED_SECONDS = 600.0

_PING: Messages = [{"role": "user", "content": "Reply with the word OK."}]
_DEFAULT_SAMPLING = Sampling()
# Spelled out, because the SDK deep-copies each default on every call.
_OPTIONS: openai.RequestOptions = {
    "headers": {},
    "params": {},
    "max_retries": 0,
    "timeout": TIMEOUT,
    "security": {"bearer_auth": True},
}


class Chat:
    """One model at one endpoint, for the length of a job. What would fail every row stops it for good."""

    def __init__(
        self,
        voter: Voter,
        sampling: Sampling = _DEFAULT_SAMPLING,
        timeout: float = DEFAULT_TIMEOUT,
        allowance: Allowance | None = None,
    ) -> None:
        if voter.endpoint is None:
            raise InputError(f"{voter.model} cannot write text. Name a model at an endpoint.")
        self._model, self._endpoint, self._price = voter.model, voter.endpoint, price_of(voter)
        self._client, self._limiter = client_for(voter.endpoint), limiter_for(voter.endpoint)
        # A whole address saves the SDK joining and parsing one for each call.
        self._url = f"{voter.endpoint.base_url}/chat/completions"
        self._sampling, self._timeout, self._allowance = sampling, timeout, allowance or Allowance()
        self._dialect, self._dialect_works = Dialect(), False
        self._stopped: JudgeflowError | None = None
        self._answered_at: float | None = None
        self._limited_since: float | None = None
        self._failures_in_a_row = 0
        self._health_check: asyncio.Task[bool] | None = None

    async def complete(self, messages: Messages, schema: dict[str, Any] | None = None, position: int = 0) -> Answer:
        """One answer, as JSON of `schema` where the endpoint can enforce that. Lower positions are served first."""
        await self._allowance.admit(position)
        attempts = unanswered = outages = 0
        while True:
            began = time.monotonic()
            result = await self._send_in_turn(messages, schema, position)
            if isinstance(result, Answer):
                result.usage.requests += unanswered
                refuse_if_prompt_was_cut(result, messages)
                return result
            unanswered += 1
            if result.cause is Cause.RATE_LIMIT:
                continue
            if result.cause in FATAL or (result.cause is Cause.BAD_REQUEST and self._answered_at is None):
                await self._was_down()
            elif result.cause in (Cause.TIMEOUT, Cause.UNAVAILABLE):
                attempts += 2 if result.cause is Cause.TIMEOUT else 1
                if self._may_be_down(attempts, began) and await self._was_down() and outages < OUTAGES_FORGIVEN:
                    attempts, outages = 0, outages + 1
                if attempts < ATTEMPTS:
                    back_off = BACK_OFF_SECONDS * 2 ** (attempts - 1) * random.uniform(0.5, 1.5)
                    await asyncio.sleep(min(result.wait or back_off, 60))
                    continue
            return Answer(ROW_STATUS.get(result.cause, Status.ERROR), reason=result.message, usage=Usage(unanswered))

    async def _send_in_turn(self, messages: Messages, schema: dict[str, Any] | None, position: int) -> Answer | Fault:
        if self._stopped:
            self._stop(self._stopped)
        size = sum(len(message["content"]) for message in messages)
        slot = await self._limiter.acquire(position, size / BYTES_PER_TOKEN + (self._sampling.max_tokens or 0), self)
        try:
            if self._health_check:
                await self._was_down()
            await self._allowance.storing.wait()
            if self._stopped:
                raise self._stopped
            return await self._negotiate(messages, schema, slot)
        except JudgeflowError as error:
            self._stop(error)
        finally:
            self._limiter.release()

    async def _negotiate(self, messages: Messages, schema: dict[str, Any] | None, slot: Slot) -> Answer | Fault:
        """Send in the dialect at hand and, until one has worked, in plainer ones. The first to work is kept."""
        dialect = self._dialect
        while True:
            result = await self._send(dialect.request(self._model, messages, schema, self._sampling), slot)
            if isinstance(result, Answer):
                result.mode = dialect.mode if schema else "text"
                if not self._dialect_works:
                    self._dialect, self._dialect_works = dialect, bool(schema)
                return result
            if result.cause is not Cause.BAD_REQUEST:
                return result
            if self._dialect_works:
                other = self._dialect if self._dialect != dialect else None
            elif other := dialect.without(result.message):
                self._dialect = other
            else:
                # An endpoint may refuse a format without naming it.
                other = dialect.plainer() if schema else None
            if not other:
                return result
            dialect = other

    async def _send(self, request: dict[str, Any], slot: Slot | None) -> Answer | Fault:
        began, body, headers = time.monotonic(), orjson.dumps(request), dict[str, str]()
        try:
            async with asyncio.timeout(self._timeout):
                response = await self._client.post(self._url, cast_to=httpx2.Response, content=body, options=_OPTIONS)
            headers = dict(response.headers.items())
            result = self._read(response.content)
        except openai.APIStatusError as error:
            headers = dict(error.response.headers.items())
            result = fault_of(error.status_code, error.body, self._client.api_key, retry_after(headers))
        except TimeoutError:
            result = Fault(Cause.TIMEOUT, f"No reply within {self._timeout:g} s; raise --timeout if the model is slow.")
        except CONNECTION_ERRORS as error:
            result = self._unavailable("The connection failed", str(error.__cause__ or error))

        now = time.monotonic()
        if isinstance(result, Answer):
            result.latency_ms = (now - began) * 1000
            self._answered_at, self._limited_since, self._failures_in_a_row = now, None, 0
            if slot:
                self._limiter.answered(slot, headers, self._timeout)
        # A cause that is in doubt is left for the health check to confirm.
        elif not (slot and result.may_be_the_rows) and (fatal := fatal_error(result, self._model, self._endpoint)):
            raise fatal
        elif slot and result.cause is Cause.RATE_LIMIT:
            self._limiter.refused(slot, headers, self._rate_limit_wait(result, now))
        elif result.cause in (Cause.TIMEOUT, Cause.UNAVAILABLE):
            self._failures_in_a_row += 1
            if slot and result.cause is Cause.TIMEOUT:
                self._limiter.timed_out(slot)
        return result

    def _read(self, content: bytes) -> Answer | Fault:
        body = None
        try:
            body = orjson.loads(content)
            return read_completion(body, self._price)
        except ValueError:
            # Gateways pass on a provider's error, or a page of their own, with the status 200.
            return self._unavailable("Not a chat completion", body or content.decode(errors="replace"))

    def _unavailable(self, what: str, body: object) -> Fault:
        fault = fault_of(502, body, self._client.api_key)
        return replace(fault, message=f"{what}: {fault.message.partition(': ')[2]}", may_be_the_rows=True)

    def _rate_limit_wait(self, fault: Fault, now: float) -> float:
        self._limited_since = self._limited_since or now
        waited = now - self._limited_since
        wait = min(max(waited / 2, 0.2), 30) if fault.wait is None else fault.wait
        if waited + wait > RATE_LIMITED_SECONDS:
            raise CutShort(f"{self._endpoint.base_url} refuses requests for now ({fault.message}). Try again later.")
        return wait

    def _may_be_down(self, attempts: int, began: float) -> bool:
        if self._answered_at is None:
            return attempts >= 2
        return self._failures_in_a_row >= SUSPICIOUS_STREAK or (attempts >= ATTEMPTS and self._answered_at < began)

    async def _was_down(self) -> bool:
        """Tell a bad row from an outage, which is no row's fault. All callers share one check."""
        if self._stopped:
            self._stop(self._stopped)
        if not self._health_check:
            self._health_check = asyncio.create_task(self._ping_until_up())
            # After Ctrl-C nobody awaits it, and asyncio would print its error.
            self._health_check.add_done_callback(lambda check: check.cancelled() or check.exception())
        return await asyncio.shield(self._health_check)

    async def _ping_until_up(self) -> bool:
        patience = FIRST_CONTACT_SECONDS if self._answered_at is None else OUTAGE_SECONDS
        deadline, failures = time.monotonic() + patience, 0
        try:
            while True:
                result = await self._send(self._dialect.request(self._model, _PING, None, self._sampling), None)
                if isinstance(result, Answer) or result.cause is Cause.RATE_LIMIT:
                    return failures > 0
                if result.cause is Cause.BAD_REQUEST or (failures and time.monotonic() > deadline):
                    raise self._gave_up(result)
                failures += 1
                await asyncio.sleep(min(BACK_OFF_SECONDS * failures, 2))
        except JudgeflowError as error:
            self._stop(error)
        finally:
            self._health_check = None

    def _gave_up(self, fault: Fault) -> JudgeflowError:
        url = self._endpoint.base_url
        if fault.cause is Cause.BAD_REQUEST:
            return InputError(f"{url} refuses every request for {self._model} ({fault.message}). Check the settings.")
        if self._answered_at is None:
            return InputError(f"{url} does not answer ({fault.message}). Check the address, and that the server is up.")
        return CutShort(f"{url} stopped answering ({fault.message}).")

    def _stop(self, error: JudgeflowError) -> NoReturn:
        if not self._stopped:
            self._stopped = error
            self._limiter.dismiss(self, error)
            self._allowance.stop(error)
        # Thousands of rows raise this one error; each would lengthen its traceback.
        raise self._stopped.with_traceback(None)
