"""A first look at a repository or a site, under the same rules of politeness as a crawl."""

from collections.abc import Awaitable, Callable
from typing import TypeVar, cast

from kpcorpus.config.settings import Settings
from kpcorpus.config.sources import SOURCE_KINDS, WebSource
from kpcorpus.config.validation import validated
from kpcorpus.crawlers.http.addresses import LOCAL_CONTACT, AddressGuard, is_this_machine
from kpcorpus.crawlers.http.engine import with_web
from kpcorpus.crawlers.http.fetcher import Fetcher, Web
from kpcorpus.errors import UsageError
from kpcorpus.progress import Progress

Result = TypeVar("Result")


def trial_settings(address: str, contact: str | None, kind: str, **keys: object) -> Settings:
    """Make the settings of a corpus that lasts for one look at `address`."""
    source = {"name": "trial", "kind": kind, **keys}
    try:
        validated(source, SOURCE_KINDS[kind])
    except UsageError:
        raise UsageError(
            f"{address!r} is not an address that starts with http:// or https://."
        ) from None
    if is_this_machine(address):
        source["delay"], contact = 0, contact or LOCAL_CONTACT
    elif not contact:
        raise UsageError(
            "A site's owners must be able to reach whoever crawls it. "
            "Add your address, as in: --contact you@example.org"
        )
    recipe = "theses" if kind == "oai" else "news"
    return validated({"recipe": recipe, "contact": contact, "source": [source]}, Settings)


def look_at(
    settings: Settings, look: Callable[[Fetcher], Awaitable[Result]], progress: Progress
) -> Result:
    async def as_its_source(web: Web) -> Result:
        source = cast(WebSource, settings.sources[0])
        guard = AddressGuard(own_settings=True, allow_local=False)
        return await look(await web.fetcher(source, guard, progress.note))

    return with_web(as_its_source, contact=settings.contact)
