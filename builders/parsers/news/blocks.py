"""A body in several blocks, with advertisements between them. trafilatura reads only the first."""

from collections import Counter, defaultdict
from dataclasses import replace
from itertools import chain, islice, takewhile

from lxml.html import HtmlElement

from kpcorpus.builders.parsers.news import cues
from kpcorpus.builders.parsers.news.body import paragraphs_within
from kpcorpus.builders.parsers.news.index_pages import HEADINGS, teaser_around
from kpcorpus.builders.parsers.news.page import squeezed, text_in
from kpcorpus.builders.parsers.news.story import Story, word_count

_LEVELS_APART = 5  # between a block and what holds them all, unless that is an `<article>`
_MOST_KINDS = 3
_SENTENCE, _STOPS = 8, (".", "。", "।", '"', "”", "“", "»")  # prose has as many words, or ends so
_NEVER_BODY = ("article", "aside", "figure", "footer", "form", "header", "nav", "template")


def with_all_blocks(story: Story) -> Story:
    """Add the blocks that are named like one with much of the body, each in its place."""
    read: Counter[HtmlElement] = Counter()
    for element, text in story.blocks.items():
        has_lines = element.tag == "div" and element.find("br") is not None
        read[element if has_lines else next(element.iterancestors())] += len(text)
    longest = read.most_common(_MOST_KINDS)  # a fact box may be longer than the first block
    for main, size in longest:
        if 4 * size > longest[0][1] and len(blocks := _blocks_like(main)) > 1:
            story = _with_unread(story, blocks, read)
    return story


def _with_unread(story: Story, blocks: list[HtmlElement], read: Counter[HtmlElement]) -> Story:
    unread = [block for block in blocks if 2 * read[block] < len(text_in(block))]
    missed = {block for block in unread if teaser_around(block, story) is None}
    if not missed:
        return story
    styles = {element.get("class") for element in story.blocks}
    lines = [(block, text) for block in blocks for text in _lines_of(block, styles)]
    places = {squeezed(text): place for place, text in enumerate(story.paragraphs)}
    place = next((places[key] for _, text in lines if (key := squeezed(text)) in places), 0) - 1
    at = defaultdict(list, {number: [text] for number, text in enumerate(story.paragraphs)})
    for block, text in lines:
        if block in missed and squeezed(text) not in places:
            at[place].append(text)
        place = max(place, places.setdefault(squeezed(text), place))
    return replace(story, paragraphs=[text for number in sorted(at) for text in at[number]])


def _blocks_like(main: HtmlElement) -> list[HtmlElement]:
    """Those of the same article with its names or, further down, with its paragraphs' class."""
    around = [main, *main.iterancestors()]
    scope = next((up for up in around if up.tag == "article"), around[: _LEVELS_APART + 1][-1])
    own = {word for up in around[: around.index(scope)] for word in cues.words_naming(up)}
    names, styles = _names(main), {p.get("class") for p in main.iterfind("p[@class]")}
    blocks: list[HtmlElement] = []
    has_paragraphs, has_passed = main.find("p") is not None, False
    for block in scope.iter(str(main.tag), "div", "section", "h1"):
        if block.tag == "h1" and scope.tag != "article":  # another article starts
            if has_passed:
                break
            blocks.clear()
        has_passed |= block is main
        if has_paragraphs and next(block.iterchildren("p"), None) is None:
            continue
        fewer, more = sorted((names, _names(block)), key=len)
        is_styled = has_passed and any(p.get("class") in styles for p in block.iterchildren("p"))
        if is_styled or (fewer <= more and len(more) <= 2 * len(fewer)):
            apart = list(takewhile(lambda up: up not in around, (block, *block.iterancestors())))
            if block is main or (apart and not any(_is_beside(up, own) for up in apart)):
                blocks.append(block)
    return blocks


def _names(block: HtmlElement) -> set[str]:
    """The words of its class. A block without is known by its wrapper's, as "grid>" is."""
    for level, up in enumerate(islice(chain([block], block.iterancestors()), _LEVELS_APART)):
        if words := cues.words_naming(up):
            return {word + ">" * level for word in words}
    return {">"}


def _is_beside(element: HtmlElement, own: set[str]) -> bool:
    words = " ".join(sorted(cues.words_naming(element) - own))
    is_named_so = cues.FURNITURE.search(words) or cues.INSERTS.search(words)
    return element.tag in _NEVER_BODY or bool(is_named_so)


def _lines_of(block: HtmlElement, styles: set[str | None]) -> list[str]:
    """Its prose and the subheading before it, without boxes and links to other articles."""
    clutter = {
        part
        for part in block
        if (part.tag in ("div", "section") and part.get("class") not in styles)
        or _is_beside(part, cues.words_naming(block))
        or 3 * sum(len(text_in(link)) for link in part.iter("a")) > 2 * len(text_in(part))
    }
    lines = paragraphs_within(block, clutter)
    wrappers = islice(chain([block], block.iterancestors()), _LEVELS_APART)
    before = next((one for up in wrappers if (one := up.getprevious()) is not None), None)
    if not any(text.endswith(_STOPS) or word_count(text) >= _SENTENCE for text in lines):
        return []
    return [text_in(before), *lines] if before is not None and before.tag in HEADINGS else lines
