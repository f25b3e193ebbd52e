"""Masking e-mail addresses, which are personal data and say nothing of a document's topic."""

import html
import re
from dataclasses import replace

import regex

from kpcorpus.records import Record, Subject, Text

MASK = "[email]"

# Scripts without spaces are left out, since their words run on into an address. Cleaning removes
# the invisible characters and the tags, and would so put together what they had broken up.
_LETTER = r"0-9A-Za-zÀ-ÖØ-öø-ɏ\u0300-\u052f\xad\u200b\u2060"
_TAGS = r"(?:</?[a-z]{1,8} ?/?>){0,3}"
_AT = re.compile(rf"(?:@|＠|%40){_TAGS}(?=((?:[{_LETTER}-]{{1,63}}+\.){{1,8}}[{_LETTER}]{{2,63}}))")
# Read backwards from the sign: a name, or the names that share a host, as in "{ada, bo}@host".
_NAMES = regex.compile(
    rf"(?r)(?i:mailto:)?(?:[{_LETTER}_][{_LETTER}_.%+'’-]{{0,63}}"
    rf"|\\?[{{\[(][{_LETTER}_.+,;|\s-]{{1,400}}\\?[}}\])]){_TAGS}"
)
# What makes the same shape a handle, as in "@ada@host", or the login of a URL.
_NO_ADDRESS = regex.compile(r"(?r)(?<![\w\]])@|://[^/?#\s,;<>\"]{0,200}")
_GENERIC = re.compile(r"(?i:com|org|net|edu|gov|mil|int|info|biz)(?:$|(?<=[a-z])(?=[A-Z\d]))")
_TOP_LEVEL = re.compile(r"[a-zа-я]{2,24}(?![a-zß-ɏа-я])|[A-Z]{2}$")
_ENTITY = re.compile(r"&(?:amp;){0,5}(#?\w{1,10};)")
_OF_ADDRESS = re.compile(rf"[{_LETTER}@＠_.+{{}},:-]")


def without_emails(record: Record) -> Record:
    """Mask the addresses in every field of a record that holds text."""
    return replace(
        record,
        titles=tuple(map(_masked_text, record.titles)),
        descriptions=tuple(map(_masked_text, record.descriptions)),
        subjects=tuple(map(_masked_subject, record.subjects)),
        authors=tuple(map(masked, record.authors)),
        categories=tuple(map(masked, record.categories)),
        headline=record.headline and masked(record.headline),
        rights=record.rights and masked(record.rights),
        publisher=record.publisher and masked(record.publisher),
    )


def may_hold_email(text: str) -> bool:
    """Tell quickly whether a text may hold an address. Nearly all without one are ruled out."""
    # One character is found much sooner than three.
    is_escaped = ("%" in text and "%40" in text) or ("&" in text and _has_escaped_at(text))
    return is_escaped or "@" in text or "＠" in text


def masked(text: str) -> str:
    """Put `MASK` for each address in a text. "P@10" and "Fe3O4@SiO2.nH2O" are none."""
    if not may_hold_email(text):
        return text
    plain = _ENTITY.sub(_unescaped, text)
    parts: list[str] = []
    done = 0
    for at in _AT.finditer(plain):
        names = _NAMES.match(plain, done, at.start()) if at.start() > done else None
        is_named = names and not _NO_ADDRESS.match(plain, done, names.start())
        if names and is_named and (length := _host_length(at[1], names[0])):
            parts += plain[done : names.start()], MASK
            done = at.end() + length
    return "".join([*parts, plain[done:]]) if parts else text


def _host_length(labels: str, name: str) -> int:
    """Measure the host's name in "host.org.The", where the space after a stop is missing."""
    while "." in labels:
        labels, _, last = labels.rpartition(".")
        if top := _GENERIC.match(last) or _other_top_level(last, labels, name):
            return len(labels) + 1 + top.end()
    return 0


def _other_top_level(last: str, host: str, name: str) -> re.Match[str] | None:
    """Match a top-level domain, but not in a formula or a metric, as "Au@Ag.UV" or "P@k.we"."""
    top = _TOP_LEVEL.match(last)
    if top is None or sum(map(str.isalpha, host)) < 2:
        return None
    fits = (name + host).isupper() if top[0].isupper() else len(top[0]) == 2 or host.islower()
    return top if fits else None


def _has_escaped_at(text: str) -> bool:
    return any(_unescaped(entity) in ("@", "＠") for entity in _ENTITY.finditer(text))


def _unescaped(entity: re.Match[str]) -> str:
    character = html.unescape(f"&{entity[1]}")
    return character if _OF_ADDRESS.fullmatch(character) else entity[0]


def _masked_text(text: Text) -> Text:
    return replace(text, value=masked(text.value))


def _masked_subject(subject: Subject) -> Subject:
    return replace(
        subject,
        value=masked(subject.value),
        variants=tuple(map(masked, subject.variants)),
        without_commas=subject.without_commas and masked(subject.without_commas),
    )
