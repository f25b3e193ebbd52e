"""The signals by which a site opts out of some use of its pages, as `opt_out` names them."""

import re
from collections.abc import Iterable

TDM_RESERVATION = "tdm-reservation=1"
NO_AI = "robots:noai"
NO_ARCHIVE = "robots:noarchive"
NO_TRAINING = "content-signal:ai-train=no"
BARRED_CRAWLER = "robots.txt:"  # and the crawler's name


def refusals(signals: Iterable[str]) -> list[str]:
    """Those that refuse mining or training. `noarchive` began as a rule for search engines."""
    return [signal for signal in signals if signal != NO_ARCHIVE]


def refuses_training(content_signal: str) -> bool:
    """Of a value such as "search=yes, ai-train=no"."""
    return bool(re.search(r"(?i)\bai-train\s*=\s*no\b", content_signal))
