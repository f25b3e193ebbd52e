"""The text and attributes of a metadata element."""

from collections.abc import Iterator

from kpcorpus.oai.strict_xml import Element, local_name

_XML_LANG = "{http://www.w3.org/XML/1998/namespace}lang"
_BLOCKS = frozenset({"br", "p", "div", "li"})


def text_of(element: Element) -> str:
    """All the text, also of markup that was left unescaped, such as DataCite's `<br/>`."""
    return ("".join(_pieces(element)) if len(element) else element.text or "").strip()


def language_of(element: Element) -> str | None:
    return language_tag(element.get(_XML_LANG) or element.get("lang"))


def language_tag(tag: str | None) -> str | None:
    """The tag as written. DSpace has three ways to say that there is none."""
    return None if tag is None or tag.strip() in ("", "*", "none") else tag.strip()


def find_all(parent: Element, path: str) -> list[Element]:
    """The elements with text on a path of local names, such as "titles/title"."""
    found = parent.iterfind("/".join(f"{{*}}{name}" for name in path.split("/")))
    return [element for element in found if text_of(element)]


def texts(parent: Element, path: str) -> list[str]:
    return [text_of(element) for element in find_all(parent, path)]


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    for child in element:
        line_break = "\n" if local_name(child) in _BLOCKS else ""
        yield line_break + "".join(_pieces(child)) + line_break + (child.tail or "")
