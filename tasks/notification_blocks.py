"""Send a message through a Prefect notification block."""

from prefect.blocks.abstract import NotificationBlock
from prefect.blocks.core import Block
from prefect.utilities.asyncutils import run_coro_as_sync

from judgeflow.errors import CutShort, InputError, JudgeflowError


def load_block(slug: str) -> NotificationBlock:
    import prefect.blocks.notifications  # noqa: F401 (a block's class must be registered before it can load)

    try:
        block = run_coro_as_sync(Block.aload(slug))
    except (ValueError, KeyError):
        raise InputError(
            f"The Prefect server has no block {slug}. Create it under Blocks in the Prefect UI, or use a webhook."
        ) from None
    if not isinstance(block, NotificationBlock):
        raise InputError(f"The block {slug} does not send notifications. Name one such as slack-webhook/alerts.")
    return block


def notify_block(slug: str, subject: str, body: str) -> None:
    try:
        block = load_block(slug)
        with block.raise_on_failure():
            # Blocks differ on whether `notify` is a coroutine outside an event loop.
            if pending := block.notify(body=body, subject=subject):
                run_coro_as_sync(pending)
    except JudgeflowError:
        raise
    # Each service's client has exceptions of its own, and their text may hold the block's secret address.
    except Exception as error:
        raise CutShort(f"The block {slug} did not send the notification ({type(error).__name__}).") from None
