"""Keeping what people have added to a card on the Hub, when kpcorpus writes that card again.

A published card ends in a comment with a short hash of each part that kpcorpus wrote: a paragraph,
a key of the header, an item of a list there. Whatever has no hash in it is somebody's own.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import yaml

_HEADER = re.compile(r"\A\s*---\n(.*?)\n---(?:\n|\Z)", re.DOTALL)
_STAMP = re.compile(r"\n?<!-- Written by kpcorpus, which keeps what you add\. ([0-9a-f ]+)-->\n?")
# A heading, or a paragraph up to a blank line or a heading, with the line breaks that follow it.
_BLOCK = re.compile(r"(?:#{1,6} .*|.+(?:\n(?!#{1,6} ).+)*)\n*")
_HEADING = re.compile(r"#{1,6} .*")
# For the cards of kpcorpus 0.2 and earlier, which have no comment.
_EARLIER_HEADINGS = re.compile(
    r"## (Load|Configs|Statistics|Sources|Licence and rights|How it was made|Limits|Rebuild|Cite"
    r"|Training data|Scores|Settings and measurements)"
    r"|### (Languages|Opt-outs|What was dropped|Leakage|Checked rows)"
)
_EARLIER_KEYS = ("license", "language", "size_categories", "configs", "dataset_info", "base_model")


def with_edits(card: str, on_hub: str) -> str:
    """Merge into a new card all that people have added to the card on the Hub."""
    header, blocks = _parts(card)
    hashes = " ".join(map(_hash, [card, *_header_parts(header), *blocks]))
    stamp = _STAMP.search(on_hub := on_hub.replace("\r\n", "\n"))
    if stamp and stamp[1].split() == hashes.split():
        return on_hub
    written = set(stamp[1].split()) if stamp else None
    their_header, their_blocks = _parts(_STAMP.sub("\n\n", on_hub))
    header = _merged_header(header, their_header, written)
    body = _merged_body(blocks, their_blocks, written)
    return (
        f"---\n{dump_header(header)}---\n\n{body}"
        f"<!-- Written by kpcorpus, which keeps what you add. {hashes} -->\n"
    )


def dump_header(header: dict[str, Any]) -> str:
    return yaml.safe_dump(header, sort_keys=False, allow_unicode=True, default_flow_style=None)


def _parts(card: str) -> tuple[dict[str, Any], list[str]]:
    """Split a card into its header and blocks. A header that is no YAML mapping counts as text."""
    header = None
    if found := _HEADER.match(card):
        with suppress(yaml.YAMLError):
            header = yaml.safe_load(found[1])
    if not (found and isinstance(header, dict)):
        return {}, _BLOCK.findall(card)
    return header, _BLOCK.findall(card, found.end())


def _hash(part: str) -> str:
    return hashlib.sha256(part.strip().encode()).hexdigest()[:8]


def _header_parts(header: dict[str, Any]) -> Iterator[str]:
    for key, value in header.items():
        yield key
        yield from (_item(key, item) for item in value) if isinstance(value, list) else ()


def _item(key: str, item: object) -> str:
    return f"{key}: {item.get('config_name', item) if isinstance(item, dict) else item}"


def _merged_header(
    ours: dict[str, Any], theirs: dict[str, Any], written: set[str] | None
) -> dict[str, Any]:
    def is_added(key: str, part: str) -> bool:
        return key not in _EARLIER_KEYS if written is None else _hash(part) not in written

    merged = dict(ours)
    for key, value in theirs.items():
        own = ours.get(key)
        if isinstance(value, list) and isinstance(own, list | None):
            known = {_item(key, item) for item in own or ()}
            added = [
                item
                for item in value
                if _item(key, item) not in known and is_added(key, _item(key, item))
            ]
            merged |= {key: [*(own or ()), *added]} if added else {}
        elif own is None and is_added(key, str(key)):
            merged[key] = value
    return merged


def _merged_body(ours: list[str], theirs: list[str], written: set[str] | None) -> str:
    """Put each added block at the end of the section that it followed, or else of the card."""
    written = {*map(_hash, ours), *(written or map(_hash, _in_earlier_sections(theirs)))}
    added: defaultdict[str, str] = defaultdict(str)
    section = ""
    for block in theirs:
        if _hash(block) not in written:
            added[section] += block
        elif _HEADING.match(block):
            section = _section(block)
    body, section = "", ""
    for block in ours:
        if _HEADING.match(block):
            body = _joined(body, added.pop(section)) if section in added else body
            section = _section(block)
        body += block
    return _joined(body, added.pop(section, ""), *added.values())


def _joined(*texts: str) -> str:
    return "".join(text.strip("\n") + "\n\n" for text in texts if text.strip())


def _in_earlier_sections(blocks: list[str]) -> Iterator[str]:
    """Find the blocks under the title, and under the headings that kpcorpus 0.2 wrote."""
    title = next((block for block in blocks if block.startswith("# ")), None)
    is_ours = False
    for block in blocks:
        if _HEADING.match(block):
            is_ours = block == title or bool(_EARLIER_HEADINGS.fullmatch(block.strip()))
        if is_ours:
            yield block


def _section(heading: str) -> str:
    """Name a heading's section. The title's is the same whatever the dataset is called."""
    return "#" if heading.startswith("# ") else heading.strip()
