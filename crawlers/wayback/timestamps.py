"""An archive's times: digits from YYYY to YYYYMMDDhhmmss, in UTC."""

from datetime import UTC, datetime, timedelta

from kpcorpus.archived_pages import start_of


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d%H%M%S}"


def distance(first: str, second: str) -> timedelta:
    return abs(_moment(first) - _moment(second))


def _moment(digits: str) -> datetime:
    """Some indexed times have a month or a day of 00, which a date parser would refuse."""
    digits = start_of(digits)
    month, day, hours, minutes, seconds = (int(digits[at : at + 2]) for at in range(4, 14, 2))
    start = datetime(min(max(int(digits[:4]), 1), 9000), min(max(month, 1), 12), 1, tzinfo=UTC)
    return start + timedelta(days=max(day - 1, 0), hours=hours, minutes=minutes, seconds=seconds)
