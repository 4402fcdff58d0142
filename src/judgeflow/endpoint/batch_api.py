"""The calls of the OpenAI Batch API."""

from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import openai
import orjson
from openai.types import Batch

from judgeflow.endpoint.client import CONNECTION_ERRORS, client_for
from judgeflow.endpoint.faults import Cause, fatal_error, fault_of
from judgeflow.errors import CutShort, InputError
from judgeflow.settings import Endpoint

MOST_REQUESTS = 50_000
MOST_BYTES = 200_000_000
CHAT_PATH: Any = "/v1/chat/completions"
ENDED = ("completed", "failed", "expired", "cancelled")


class BatchApi:
    def __init__(self, endpoint: Endpoint, model: str) -> None:
        self._endpoint, self._model = endpoint, model
        # These few calls are free and safe to repeat, so the SDK's own retries serve.
        self._client = client_for(endpoint).with_options(max_retries=4, timeout=600)

    @property
    def key(self) -> str:
        return self._client.api_key

    async def upload(self, requests: Path) -> str:
        with self._explained():
            return (await self._client.files.create(file=requests, purpose="batch")).id

    async def create(self, file_id: str) -> str:
        """Never retried: a request that timed out may still have made a batch."""
        with self._explained():
            once = self._client.with_options(max_retries=0)
            return (await once.batches.create(input_file_id=file_id, endpoint=CHAT_PATH, completion_window="24h")).id

    async def find(self, file_id: str) -> str | None:
        """The batch that was made from a file, if any was."""
        with self._explained():
            async for batch in self._client.batches.list(limit=100):
                if batch.input_file_id == file_id:
                    return batch.id
        return None

    async def look(self, batch_id: str) -> Batch:
        with self._explained():
            return await self._client.batches.retrieve(batch_id)

    async def lines(self, batch: Batch) -> AsyncIterator[dict[str, Any]]:
        """The answers, then the errors, in whatever order the provider wrote them."""
        with self._explained():
            for file_id in filter(None, (batch.output_file_id, batch.error_file_id)):
                async with self._client.files.with_streaming_response.content(file_id) as response:
                    # Split as bytes: text may hold U+2028, which the SDK's lines would split at too.
                    rest = b""
                    async for piece in response.iter_bytes(2**20):
                        *whole, rest = (rest + piece).split(b"\n")
                        for line in filter(bytes.strip, whole):
                            yield orjson.loads(line)
                    if rest.strip():
                        yield orjson.loads(rest)

    @contextmanager
    def _explained(self) -> Iterator[None]:
        url = self._endpoint.base_url
        try:
            yield
        except openai.APIStatusError as error:
            fault = fault_of(error.status_code, error.body, self.key)
            if fault.cause in (Cause.UNAVAILABLE, Cause.RATE_LIMIT, Cause.TIMEOUT):
                raise CutShort(f"The Batch API of {url} failed ({fault.message}).") from None
            fatal = fault.cause is not Cause.UNKNOWN_MODEL and fatal_error(fault, self._model, self._endpoint)
            raise fatal or InputError(f"{url} refused the batch ({fault.message}). Leave out --batch.") from None
        except (*CONNECTION_ERRORS, openai.APIResponseValidationError, httpx2.HTTPError, ValueError) as error:
            raise CutShort(f"The Batch API of {url} did not answer in full ({error}).") from None
