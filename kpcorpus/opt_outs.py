"""The signals by which a site opts out of some use of its pages, as `opt_out` names them."""

import re
from collections.abc import Iterable

TDM_RESERVATION = "tdm-reservation=1"
NO_AI = "robots:noai"
NO_ARCHIVE = "robots:noarchive"
NO_TRAINING = "content-signal:ai-train=no"
BARRED_CRAWLER = "robots.txt:"  # and the crawler's name

# The crawlers whose owners say that they gather, or govern the use of, data for training models.
TRAINING_CRAWLERS = (
    *("AI2Bot", "anthropic-ai", "Applebot-Extended", "Bytespider", "CCBot", "ClaudeBot"),
    *("cohere-training-data-crawler", "FacebookBot", "Google-Extended", "GPTBot"),
    *("Meta-ExternalAgent", "Webzio-Extended"),
)
_RULE = re.compile(r"(?im)^[ \t]*((?:user-agent|(?:dis)?allow|content-signal) *:[^#\r\n]*)")


def refusals(signals: Iterable[str]) -> list[str]:
    """Keep the signals that refuse mining or training. `noarchive` is for search engines."""
    return [signal for signal in signals if signal != NO_ARCHIVE]


def refuses_training(content_signal: str) -> bool:
    """True if a Content-Signal, such as "search=yes, ai-train=no", refuses training."""
    return bool(re.search(r"(?i)\bai-train\s*=\s*no\b", content_signal))


def rules_on_training(robots_txt: str) -> str:
    """Give the rules of a robots.txt without comments, or nothing if none is about training."""
    rules = "\n".join(map(str.strip, _RULE.findall(robots_txt)))
    names = ("content-signal", *TRAINING_CRAWLERS)
    return rules if any(name.lower() in rules.lower() for name in names) else ""
