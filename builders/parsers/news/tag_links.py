"""The tags that a page shows as links with its article, told from menus and trending lists."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import chain, islice, takewhile
from typing import cast

from lxml import etree
from lxml.html import HtmlElement

from kpcorpus.builders.parsers.news import cues
from kpcorpus.builders.parsers.news.page import squeezed, text_in
from kpcorpus.builders.parsers.news.story import Story, word_count

_FEW_TAGS, _MANY_TAGS, _MOST_TAGS = 5, 12, 40
_LONGEST_TAG = 70  # characters
_LONGEST_LABEL = 50  # characters, as in "Read more on these topics:"
# Distances are counted in links, of which share buttons and a byline make up a dozen.
_ADJACENT, _NEAR, _FAR = 12, 40, 150
_LEVELS_NAMED = 4  # a list is named by itself, or by an element this far above it
_ENOUGH_EVIDENCE = 4
_ALIKE = 3  # links of one style, beside which one of another style is no tag
_NAMING = ("class", "id", "itemprop", "aria-label", "data-testid", "data-component", "data-block")
_OTHER_ADDRESS = re.compile(
    r"/(?:19|20)\d\d/\d\d?/|^(?!http)[\w-]+:|\b(?:log-?in|sign-?(?:in|up)|register|subscribe)\b"
)
_OUTSIDE_LINKS, _SHOWN = (
    etree.XPath(
        f".//text()[not(ancestor::svg or parent::script or parent::style {more})]",
        smart_strings=False,
    )
    for more in ("or ancestor::a or ancestor::button", "")
)
_COUNT = re.compile(r"[(\[+]?(\d[\d.,]{0,9})(?:[kK]| [^\W\d]+)?[)\]]?\s*$")  # (398), 398 stories


@dataclass(frozen=True)
class TagLinks:
    tags: Sequence[str] = ()
    lines: Sequence[str] = ()  # as which they may have got into the body


def tag_links(story: Story) -> TagLinks:
    """Choose the page's list of short links with the most evidence of being tags, if enough."""
    if not story.blocks:
        return TagLinks()
    places = _Places(story)
    scored = [(found.evidence(), found) for found in _link_lists(story, places)]
    likely = [(score, found) for score, found in scored if score >= _ENOUGH_EVIDENCE]
    if not likely:
        return TagLinks()
    _, best = max(likely, key=lambda pair: pair[0] + min(len(pair[1].tags), 4) / 2)
    return TagLinks(best.tags, best.lines())


class _Places:
    """The place of each link, in relation to the headline and the body's last paragraph."""

    def __init__(self, story: Story) -> None:
        longest = max(map(len, story.blocks.values()))
        prose = [block for block, text in story.blocks.items() if len(text) >= min(60, longest)]
        self.around_body = {above for block in prose for above in (block, *block.iterancestors())}
        middle = prose[len(prose) // 2]
        self.article = next(middle.iterancestors("article"), None)
        self.numbers: dict[HtmlElement, int] = {}
        headline = self.start = self.end = 0
        for element in story.page.root.iter("a", "h1", str(prose[0].tag), str(prose[-1].tag)):
            count = len(self.numbers)
            if element.tag == "a":
                self.numbers[element] = count
            if element.tag == "h1" and not story.site.includes(text_in(element)):
                headline = count
            if element is prose[0]:
                self.start = headline if headline and count - headline <= _NEAR else count
            if element is prose[-1]:
                self.end = count + len(element.findall(".//a"))

    def distance(self, link: HtmlElement) -> int:
        """Count links from the article to this one: negative before it, and 0 within it."""
        number = self.numbers[link]
        return min(number - self.start, 0) + max(number + 1 - self.end, 0)


@dataclass(frozen=True)
class _LinkList:
    box: HtmlElement
    first: HtmlElement
    story: Story
    places: _Places

    @cached_property
    def links(self) -> list[HtmlElement]:
        """List the links that may be tags, without a button that is styled unlike all others."""
        links = [link for link in self.box.iter("a") if _may_be_tag(link, self.story)]
        styles = list(map(cues.words_naming, links))
        usual = max(styles, key=styles.count)
        if styles.count(usual) < max(_ALIKE, len(links) - 1):
            return links
        odd = {
            link for link, style in zip(links, styles, strict=True) if style and not style & usual
        }
        return [link for link in links if link not in odd or _is_marked(link)]

    @cached_property
    def tags(self) -> list[str]:
        """List the tags. If only some links are marked as tags, the others are sections or such."""
        marked = [] if self._namings else list(filter(_is_marked, self.links))
        links = marked or self.links
        tags = list(dict.fromkeys(_bare_names(links)))
        # The lines of an advertisement or a teaser all lead to one page.
        pages = len({link.get("href") for link in links})
        return tags if len(tags) < 2 * pages or (self._namings and pages > 1) else []

    def lines(self) -> list[str]:
        whole, label = text_in(self.box), self._label if _names_tags(self._label) else ""
        return [*self.tags, label, whole, f"{label} {whole}"]

    def evidence(self) -> float:
        """Score the list: up to 2 for marks of tags, 3 for its place, and 3 for mentions."""
        marks = min(2, max(map(_marks, self.box.iter("a"))) + self._namings)
        if not (marks or self._has_names_from_text()) or self._is_a_paragraph():
            return 0
        if not 0 < len(self.tags) <= _MOST_TAGS or self._is_called(cues.SITE_WIDE):
            return 0
        mentioned = sum(map(self.story.mentions, self.tags)) / len(self.tags)
        if len(self.tags) == 1 and marks + mentioned < 2:  # a section's name, or a teaser's
            return 0
        if mentioned < 0.5 and self._is_called(cues.CLOUD):
            return 0
        evidence = marks + self._place() + 3 * mentioned
        return evidence - 2 * (evidence >= _ENOUGH_EVIDENCE and self._is_a_menu(mentioned))

    def _is_a_menu(self, mentioned: float) -> bool:
        """True if the text says little of the list, which is long or repeats the site's menus."""
        if not mentioned and len(self.tags) > _FEW_TAGS:
            return True
        in_menus = sum(squeezed(tag) in self.story.menus for tag in self.tags)
        is_index = len(self.tags) > _MANY_TAGS and self.tags == sorted(self.tags, key=str.lower)
        return mentioned < 0.5 and (is_index or 2 * in_menus > len(self.tags))

    def _is_a_paragraph(self) -> bool:
        """True if the list is a line of the body that names places or people."""
        if self.box.tag != "p" or _names_tags(self._label):
            return False
        is_introduced = any(map(str.isalpha, _text_beside_links(self.box)))
        return self._distance == 0 or (is_introduced and self.story.quotes(text_in(self.box)))

    def _has_names_from_text(self) -> bool:
        """True if the list follows the body and has names from it, as unmarked tags would."""
        texts = (_tag_of(link) for link in self.box.iter("a"))
        if self.places.distance(self.first) <= 0 or not any(map(self.story.quotes, texts)):
            return False
        are_names = len(self.tags) > 1 and all(len(tag.split()) <= 4 for tag in self.tags)
        return are_names and len(self.tags) <= 3 * sum(map(self.story.quotes, self.tags))

    def _place(self) -> int:
        if any(up.tag == "article" for up in self._wrappers) or self._is_teaser():
            return -1  # it belongs to another article
        if self._is_called(cues.FURNITURE) and not self._namings:
            return 0
        if any(up is self.places.article for up in self.box.iterancestors("article")):
            return 3 if self._distance >= 0 else 2
        is_of_site = next(self.box.iterancestors("main"), None) is None and any(
            up.tag in ("header", "nav", "footer", "aside") for up in self._wrappers
        )
        reach = self._distance if self._distance >= 0 else -4 * self._distance
        return (reach <= _ADJACENT) + (reach <= _NEAR) - is_of_site

    def _is_called(self, cue: re.Pattern[str]) -> bool:
        return any(cue.search(cues.words_in(name)) for name in (*self._attributes, self._label))

    def _is_teaser(self) -> bool:
        parent = self.box.getparent()
        if len(self.links) > 2 or parent is None or parent in self.places.around_body:
            return False
        return any(not _is_short(text_in(link)) for link in islice(parent.iter("a"), _MOST_TAGS))

    @cached_property
    def _distance(self) -> int:
        ends = (self.places.distance(self.links[0]), self.places.distance(self.links[-1]))
        return min(ends, key=abs)

    @cached_property
    def _namings(self) -> int:
        return any(map(_names_tags, self._attributes)) + _names_tags(self._label)

    @cached_property
    def _attributes(self) -> list[str]:
        """Collect the class names and the like of the list's box and the elements around it."""
        above = chain([self.first], self.first.iterancestors())
        within = takewhile(lambda element: element is not self.box, above)
        named = (*within, *self._wrappers[:_LEVELS_NAMED])
        return [name for element in named for key, name in element.items() if key in _NAMING]

    @cached_property
    def _label(self) -> str:
        """Find the words in or just before the list, such as "Tags:"."""
        before = map(_label_before, self._wrappers[:_LEVELS_NAMED])
        labels = chain([_text_beside_links(self.box)], before)
        return next((label for label in labels if any(map(str.isalpha, label))), "")

    @cached_property
    def _wrappers(self) -> list[HtmlElement]:
        """List the box and the elements above it, short of those that also hold the body."""
        above = self.box.iterancestors()
        return [self.box, *takewhile(lambda up: up not in self.places.around_body, above)]


def _link_lists(story: Story, places: _Places) -> Iterator[_LinkList]:
    """Give the lists of links near the article, and those further on that are marked as tags."""
    is_bare: dict[HtmlElement, bool] = {}
    listed: set[HtmlElement] = set()
    for link in places.numbers:
        distance = places.distance(link)
        is_near = -_ADJACENT <= distance <= _NEAR or (0 < distance <= _FAR and _is_marked(link))
        if not is_near or link in listed or not _may_be_tag(link, story):
            continue
        # A button beside a list has the same wrapper, and is no part of the list.
        if (box := _box_of(link, is_bare)) is not None and listed.isdisjoint(box.iter("a")):
            listed.update(box.iter("a"))
            yield _LinkList(box, link, story, places)


def _box_of(link: HtmlElement, is_bare: dict[HtmlElement, bool]) -> HtmlElement | None:
    """Find the nearest element with other short links and no prose. One in a sentence has none."""
    box = link
    for parent in islice(link.iterancestors(), _LEVELS_NAMED):
        if parent not in is_bare:
            is_bare[parent] = _holds_only_short_links(parent)
        if not is_bare[parent]:
            is_in_sentence = box is link and (parent.tag == "p" or (link.tail or "").strip())
            return None if is_in_sentence else box
        box = parent
        if len(box.findall(".//a")) > 1:
            break
    return box


def _holds_only_short_links(element: HtmlElement) -> bool:
    links = list(islice(element.iter("a"), 2 * _MOST_TAGS))
    if (
        len(links) == 2 * _MOST_TAGS
        or next(element.iter("h1", "picture", "time"), None) is not None
    ):
        return False
    are_short = all(_is_short(text_in(link)) for link in links)
    return are_short and (
        len(text_in(element)) <= _LONGEST_LABEL  # quicker to tell
        or len(squeezed(_text_beside_links(element))) <= _LONGEST_LABEL
    )


def _may_be_tag(link: HtmlElement, story: Story) -> bool:
    address, tag = link.get("href", "").strip(), _tag_of(link)
    if not tag or not _is_short(tag) or not address.partition("#")[0].strip("/"):
        return False
    if _OTHER_ADDRESS.search(address) or cues.AUTHOR_FOLDER.search(address):
        return False
    is_heading = len(tag.split()) <= 2 and _names_tags(tag.split(": ")[-1])  # "All topics"
    if is_heading and tag not in story.title:
        return False
    if {"author", "category", "sponsored"} & set(link.get("rel", "").split()):
        return False
    # A shop's address ends in `?tag=` too, with the name of whoever earns from it.
    is_filed = "tag" in link.get("rel", "") or cues.TAG_FOLDER.search(address.partition("?")[0])
    return bool(is_filed or story.is_on_site(address)) and story.leads_away(address)


def _bare_names(links: Sequence[HtmlElement]) -> list[str]:
    """Give the links' texts without what a template adds: a count, or a word such as "Follow"."""
    texts = [_parts_of(link) for link in links]
    added = set.intersection(*map(set, texts)) if len(set(map(_joined, texts))) > 1 else set()
    names, uncounted = [], []
    for link, parts in zip(links, texts, strict=True):
        own = re.findall(r"\d+", link.get("href", ""))  # as the number of "Euro 2024" is
        counts = {part for part in parts if (n := _COUNT.match(part.strip())) and n[1] not in own}
        unwanted = added | counts
        kept = [part for part in parts if part.isspace() or part not in unwanted]
        names.append(name := _joined(kept) or _joined(parts))
        if (count := _COUNT.search(name, 1)) and count[1] not in own:
            uncounted.append(name[: count.start()].strip())
    # A name may end in a number, but not every name of a list.
    return uncounted if len(uncounted) == len(names) > 1 else names


@lru_cache(4096)
def _names_tags(name: str) -> bool:
    return bool(cues.TAGS.search(cues.words_in(name)))


def _marks(link: HtmlElement) -> int:
    has_folder = bool(cues.TAG_FOLDER.search(link.get("href", "")))
    return ("tag" in link.get("rel", "").split()) + has_folder


def _is_marked(link: HtmlElement) -> bool:
    return _marks(link) > 0


@lru_cache(4096)
def _is_short(text: str) -> bool:
    """True if a link's text is short enough for a tag, unlike a headline."""
    return len(text) <= _LONGEST_TAG and word_count(text) <= 8


def _tag_of(link: HtmlElement) -> str:
    return _joined(_parts_of(link))


def _parts_of(link: HtmlElement) -> list[str]:
    return cast("list[str]", _SHOWN(link)) if len(link) else [link.text or ""]


def _joined(parts: list[str]) -> str:
    return " ".join("".join(parts).split()).strip("#＃,;|·• ")


def _text_beside_links(element: HtmlElement) -> str:
    return " ".join("".join(cast("list[str]", _OUTSIDE_LINKS(element))).split())


def _label_before(element: HtmlElement) -> str:
    before = element.getprevious()
    if before is None or next(before.iter("a"), None) is not None:
        return ""
    text = text_in(before)
    return text if len(text) <= _LONGEST_LABEL else ""
