"""One request through Scrapy's downloader, in and out in this package's own terms."""

import errno
import os
import ssl
from collections.abc import Mapping
from datetime import UTC, datetime

from scrapy import Request, exceptions
from scrapy.core.engine import ExecutionEngine

from kpcorpus.crawlers.web.failures import RefusedError, UnavailableError
from kpcorpus.limits import MAX_REPLY_BYTES
from kpcorpus.records import Capture, Reason

_ROBOTS_SECONDS = 20


class NoConnectionError(UnavailableError):
    """The request was never sent, so the fault is the host's and not the page's."""


async def download(engine: ExecutionEngine, url: str, headers: Mapping[str, str]) -> Capture:
    # Otherwise the URL is quoted anew, which changes resumption tokens and archive addresses.
    request = Request(url, headers=dict(headers), meta={"verbatim_url": True})
    if url.endswith("/robots.txt"):  # the first request, at which a silent host should fail soon
        request.meta["download_timeout"] = _ROBOTS_SECONDS
    try:
        response = await engine.download_async(request)
    except (exceptions.DownloadCancelledError, exceptions.IgnoreRequest):
        message = f"The reply from {url} is over the limit of {MAX_REPLY_BYTES >> 20} MiB."
        raise RefusedError(message, Reason.TOO_LARGE) from None
    except exceptions.CannotResolveHostError:
        raise NoConnectionError("its name is unknown") from None
    except exceptions.DownloadConnectionRefusedError as error:
        raise NoConnectionError(_why_no_connection(error)) from None
    except exceptions.DownloadTimeoutError:
        raise UnavailableError("the reply took too long") from None
    except exceptions.ResponseDataLossError:
        raise UnavailableError("the reply was cut short") from None
    except Exception as error:  # each decompressor and protocol layer has errors of its own
        raise UnavailableError(f"the reply was broken: {' '.join(str(error).split())}") from error
    return Capture(
        locator=url,
        body=response.body,
        captured_at=datetime.now(UTC).replace(microsecond=0),
        url=url,
        status=response.status,
        headers=tuple(
            (name.decode("latin-1"), value.decode("utf-8", "replace"))
            for name, values in response.headers.items()
            for value in values
        ),
    )


def _why_no_connection(error: BaseException) -> str:
    while error.__cause__:
        error = error.__cause__
    if isinstance(error, ssl.SSLCertVerificationError):
        return f"its TLS certificate is not trusted ({error.verify_message})"
    if isinstance(error, ConnectionRefusedError):
        return os.strerror(errno.ECONNREFUSED).lower()
    return getattr(error, "strerror", None) or str(error)
