"""An archive's times: digits from YYYY to YYYYMMDDhhmmss, in UTC."""

from datetime import UTC, datetime, timedelta


def timestamp(moment: datetime) -> str:
    return f"{moment.astimezone(UTC):%Y%m%d%H%M%S}"


def start_of(digits: str) -> str:
    """All 14 digits, since archives complete a short time in different ways."""
    return digits + "00000101000000"[len(digits) :]


def distance(first: str, second: str) -> timedelta:
    return abs(_moment(first) - _moment(second))


def _moment(digits: str) -> datetime:
    """Some indexed times have a month or a day of 00, which a date parser would refuse."""
    digits = start_of(digits)
    month, day, hours, minutes, seconds = (int(digits[at : at + 2]) for at in range(4, 14, 2))
    start = datetime(min(max(int(digits[:4]), 1), 9000), min(max(month, 1), 12), 1, tzinfo=UTC)
    return start + timedelta(days=max(day - 1, 0), hours=hours, minutes=minutes, seconds=seconds)
