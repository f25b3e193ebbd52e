"""What can go wrong with the Hub: which failures may pass, and what to tell the user."""

import re
from json import JSONDecodeError

import httpx2
from huggingface_hub import get_token
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, OfflineModeIsEnabled

from kpcorpus.errors import KpcorpusError

# The client reports a refused card as a ValueError, and a failed upload as a RuntimeError.
HUB_FAILURES = (
    httpx2.HTTPError,
    ConnectionError,
    LocalEntryNotFoundError,
    ValueError,
    RuntimeError,
)
_PASSING_STATUSES = (408, 409, 412, 429)  # and any 5xx
_LOG_IN = "Run `hf auth login`, or set HF_TOKEN, with a token that may write."
_LONGEST_CAUSE = 400


def require_token() -> None:
    token = get_token()
    if not token:
        raise KpcorpusError(f"Publishing needs a Hugging Face token. {_LOG_IN}")
    # Checked here because the HTTP client would quote the token in its own complaint.
    if not re.fullmatch(r"[!-~]+", token):
        raise KpcorpusError(f"The Hugging Face token has a stray character. {_LOG_IN}")


def passing_cause(error: BaseException, repo: str) -> str:
    """The cause of a failure that is worth another try. Any other is raised as a message."""
    match error:
        case HfHubHTTPError():
            return _passing_status(error, repo)
        case OfflineModeIsEnabled():
            raise KpcorpusError("HF_HUB_OFFLINE is set. Unset it to publish.") from None
        case httpx2.TimeoutException():
            return "no answer came in time"
        case JSONDecodeError():
            return "the answer was not the Hub's"
        case RuntimeError() | LocalEntryNotFoundError() if error.__cause__:
            return passing_cause(error.__cause__, repo)
        case ValueError():
            remedy = " Correct `license` under [dataset]." if '"license"' in str(error) else ""
            raise KpcorpusError(f"The Hub refused {repo}: {_one_line(error)}{remedy}") from None
    return _one_line(error)


def _passing_status(error: HfHubHTTPError, repo: str) -> str:
    status = error.response.status_code
    if status == 401:
        raise KpcorpusError(f"The Hub does not accept your token (401). {_LOG_IN}") from None
    if status == 403:
        raise KpcorpusError(f"Your token may not write to {repo} (403). {_LOG_IN}") from None
    if status < 500 and status not in _PASSING_STATUSES:
        cause = _one_line(error.server_message or error.response.reason_phrase)
        raise KpcorpusError(f"The Hub refused {repo} ({status}): {cause}") from None
    return "someone else committed first" if status == 412 else f"the Hub answered {status}"


def _one_line(cause: object) -> str:
    line = " ".join(str(cause).split()) or type(cause).__name__
    if token := get_token():
        line = line.replace(token, "***")
    return line if len(line) <= _LONGEST_CAUSE else f"{line[:_LONGEST_CAUSE]}…"
