"""Running coroutines side by side. Unlike in a task group, an error is raised as it is."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from contextlib import asynccontextmanager
from typing import TypeVar

Item = TypeVar("Item")


async def for_each(
    items: Iterable[Item], work: Callable[[Item], Awaitable[None]], *, at_once: int
) -> None:
    """Work on a few items at a time, taking them lazily. The first error stops the others."""
    remaining = iter(items)

    async def worker() -> None:
        for item in remaining:
            await work(item)

    async with started(worker() for _ in range(at_once)) as tasks:
        await asyncio.gather(*tasks)


@asynccontextmanager
async def started(
    coroutines: Iterable[Awaitable[Item]],
) -> AsyncIterator[list[asyncio.Future[Item]]]:
    """Start coroutines as tasks, and stop them on leaving the block."""
    tasks: list[asyncio.Future[Item]] = [asyncio.ensure_future(each) for each in coroutines]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
