"""Strict XML parsing, and the few repairs that cannot change a text's meaning.

lxml's `recover=True` is no substitute: after one bad byte it loses every later `&amp;` and `&lt;`.
"""

import re
from collections.abc import Collection
from html.entities import html5
from typing import TypeAlias

from lxml import etree

from kpcorpus.limits import MAX_XML_DEPTH
from kpcorpus.records import Drop, Reason

Element: TypeAlias = etree._Element

XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
PREFIX = r"(?:[\w.-]{1,40}:)?"
# Where markup is only text. Neither runs over a second opener, so one left open hides nothing.
CDATA = r"<!\[CDATA\[(?:[^<\]]++|<(?!!\[CDATA\[)|\](?!\]>))*+\]\]>"
COMMENT = r"<!--(?:[^<-]++|<(?!!--)|-(?!->))*+-->"

_FORBIDDEN = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_FAULTS = re.compile(
    rf"{CDATA}|(?P<declaration><\?xml\s[^<>]*>)"
    r"|(?P<numbers>(?:&#(?:[0-9]{1,8}|x[0-9a-fA-F]{1,8});)++)"
    r"|&(?!(?:amp|lt|gt|quot|apos);)(?:(?P<name>[\w.-]{1,100});)?"
)


def parse(text: str) -> Element | Drop:
    """Parse XML, and give its root element or the reason why there is none."""
    parser = etree.XMLParser(
        resolve_entities=False, remove_comments=True, remove_pis=True, collect_ids=False
    )
    try:
        return etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in error.msg:
            return Drop(Reason.TOO_LARGE, f"XML nested more than {MAX_XML_DEPTH} deep")
        cause = re.sub(r",? line \d+(, column \d+)?", "", error.msg).strip()
        too_large = "XML_PARSE_HUGE" in cause
        return Drop(Reason.TOO_LARGE if too_large else Reason.UNREADABLE, f"broken XML: {cause}")


def repaired(text: str, declared_entities: Collection[str] = ()) -> str:
    """Replace forbidden characters, escape bare ampersands, and remove XML declarations.

    References to `declared_entities` stay, so that their record is refused and not misread.
    """

    def mend(fault: re.Match[str]) -> str:
        if fault["declaration"]:
            return ""
        if fault["numbers"]:
            return _references(_characters(fault["numbers"]))
        if not fault[0].startswith("&") or fault["name"] in declared_entities:
            return fault[0]
        if known := html5.get(f"{fault['name']};"):
            return _references(known)
        return f"&amp;{fault[0][1:]}"

    return _FAULTS.sub(mend, allowed(text))


def local_name(element: Element) -> str:
    """Give an element's tag without its namespace, which servers often get wrong."""
    return str(element.tag).rpartition("}")[2]


def allowed(text: str) -> str:
    """Replace each character that XML forbids."""
    # Word processors leave a vertical tab or a form feed where a line broke.
    return _FORBIDDEN.sub(lambda found: " " if found[0] in "\v\f" else "\ufffd", text)


def _characters(references: str) -> str:
    """Decode numeric references. Java servers write an emoji as two surrogates."""
    numbers = (
        int(digits[1:], 16) if digits.startswith("x") else int(digits)
        for digits in references[2:-1].split(";&#")
    )
    text = "".join(chr(number) if number <= 0x10FFFF else "\ufffd" for number in numbers)
    return allowed(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))


def _references(text: str) -> str:
    return "".join(f"&#{ord(character)};" for character in text)
