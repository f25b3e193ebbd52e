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


async def first_to_end(*jobs: Awaitable[None]) -> None:
    """Run the jobs until one of them ends, and stop the others."""
    async with started(jobs) as tasks:
        ended, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        await asyncio.gather(*ended)


@asynccontextmanager
async def started(jobs: Iterable[Awaitable[Item]]) -> AsyncIterator[list[asyncio.Future[Item]]]:
    """The jobs as running tasks, which are stopped on the way out."""
    tasks: list[asyncio.Future[Item]] = [asyncio.ensure_future(job) for job in jobs]
    try:
        yield tasks
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
