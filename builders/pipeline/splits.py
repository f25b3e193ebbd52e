"""Splits. A text keeps its split because the register stores where it came from: its origin.

A new line of the register takes the origin of its parent (`_parent_of`), or else is its own origin.
Under `papyrus-2022`, which let twins fall into two splits, every line is its own origin.
A record's split is then the first of these that there is:

1. the one in the release that is being rebuilt;
2. its source's `split`, or else the one in its own file;
3. the Papyrus paper's, under that recipe;
4. the `split` of its origin's source, or else the one pinned to its origin;
5. the one that its origin's date falls in, by `split_dates`, or else its origin's hash.

The hash is of the name with any credentials in it, so that finding those moves no text.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from kpcorpus.builders.pipeline.rows import Rows
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.dataset.schema import SPLITS
from kpcorpus.records import Reason
from kpcorpus.text.fingerprints import NEAR_DUPLICATE_JACCARD
from kpcorpus.text.traces import BOILERPLATE_TEXTS, share_of_shorter, shingle_sample, words_of

IN_OTHER_SPLIT = "in_later_split"  # the reason for removing a row

# Two texts are similar if they share most of what is not boilerplate, or a part in rare shingles,
# which is what one abstract of three comes to.
_MOST, _PART = 0.7, 0.25
_COMMON_TEXTS = 50  # that have a shingle, from which it says nothing about any two of them
# A text under so many names is a placeholder, and says nothing of the abstracts that replace it.
_PLACEHOLDER_NAMES = 20
_PAPYRUS_PAGES, _PAPYRUS_SEED = 26_508, 47

_BEFORE_ANY_CRAWL = -9

# A shingle's `texts` are counted up to the new line's own crawl (the ASOF JOIN), so that no later
# crawl changes the result. A line's `telling` shingles are those that are not common. The joins
# keep their written order, in which a line's pairs come together and are counted without spilling.
_SIMILAR = f"""
    CREATE TABLE shared_shingles AS
        WITH shingles AS NOT MATERIALIZED (
            SELECT line, name_hash, if(origin IS NULL, crawl, {_BEFORE_ANY_CRAWL}) AS crawl,
                origin IS NULL AS is_new, len(sample) AS sampled, unnest(sample) AS shingle
            FROM register
        )
        FROM shingles WHERE shingle IN ({{wanted}})
        QUALIFY count(*) OVER (PARTITION BY shingle) > 1;
    SET disabled_optimizers = 'join_order,build_side_probe_side';
    INSERT INTO similar_lines
        WITH holders AS (
            SELECT shingle, name_hash, min(line) AS line, min(crawl) AS crawl
            FROM shared_shingles GROUP BY ALL
        ), counts AS (
            SELECT shingle, crawl,
                (sum(count(*)) OVER (PARTITION BY shingle ORDER BY crawl))::INTEGER AS texts
            FROM holders GROUP BY shingle, crawl
        ), own AS (
            SELECT line, shingle, sampled, texts,
                sampled - count_if(texts >= {_COMMON_TEXTS}) OVER (PARTITION BY line) AS telling
            FROM (FROM shared_shingles WHERE is_new) ASOF JOIN counts USING (shingle, crawl)
        )
        SELECT own.line, max(other.line), count(*) / sampled
        FROM own JOIN holders other ON own.shingle = other.shingle AND other.line < own.line
        WHERE texts < {_COMMON_TEXTS} GROUP BY own.line, other.name_hash, sampled, telling
        HAVING count(*) >= greatest({_MOST} * telling, 2)
            OR count_if(texts < {BOILERPLATE_TEXTS}) >= greatest({_PART} * sampled, 2);
    RESET disabled_optimizers;
    DROP TABLE shared_shingles
"""
# What the leak check takes for a copy is similar too, even if the samples did not show it.
_COPIES = """
    INSERT INTO similar_lines
    WITH lines AS (
        SELECT text, min(line) AS line FROM rows JOIN records USING (slot)
        WHERE text IN (SELECT unnest([text, other]) FROM copies) GROUP BY text
    )
    SELECT DISTINCT greatest(one.line, two.line) AS later, least(one.line, two.line), 0
    FROM copies JOIN lines one USING (text) JOIN lines two ON two.text = other
    WHERE one.line != two.line AND later IN (SELECT line FROM register WHERE origin IS NULL)
"""
# Most new lines have nothing to do with any other, and are left out.
_RELATED = """
    WITH new AS (FROM register WHERE origin IS NULL), related AS (
        FROM register WHERE text NOT NULL AND (
            line IN (SELECT unnest([line, other]) FROM similar_lines)
            OR text IN (SELECT text FROM register SEMI JOIN new USING (text)
                        GROUP BY text HAVING count(*) > 1)
            OR name_hash IN (SELECT name_hash FROM register SEMI JOIN new USING (name_hash)
                             GROUP BY name_hash HAVING count(*) > 1))
    ), placeholders AS (
        SELECT text, name_hash FROM register SEMI JOIN related USING (text) GROUP BY text, name_hash
        QUALIFY $names < row_number() OVER (PARTITION BY text ORDER BY min(line))
    )
    SELECT line, name_hash, text, origin IS NULL,
        pinned_split NOT NULL OR line IN (SELECT line FROM kept_splits),
        (text, name_hash) IN (SELECT (text, name_hash) FROM placeholders), coalesce(others, [])
    FROM related LEFT JOIN (
        SELECT line, list(other ORDER BY share DESC, other) AS others FROM similar_lines
        GROUP BY line
    ) USING (line) ORDER BY line
"""
_SET_ORIGINS = """
    UPDATE register SET origin = origin_of(name), origin_source = source, origin_date = date,
        source_split = NULL WHERE origin IS NULL;
    UPDATE register SET source_split = split FROM sources
        WHERE origin_source = sources.source AND source_split IS DISTINCT FROM split;
    UPDATE register SET pinned_split = split FROM kept_splits
        WHERE register.line = kept_splits.line
            AND split != split_of(origin, origin_date, source_split, pinned_split);
    UPDATE register SET also_like = followed.also_like, origin = first.origin,
            origin_source = first.origin_source, origin_date = first.origin_date,
            source_split = first.source_split, pinned_split = first.pinned_split
        FROM followed
        JOIN (SELECT * EXCLUDE (sample) FROM register) first ON first.line = followed.first
        WHERE register.line = followed.line
"""
# Only the curator's own word, in the settings or in a record's file, goes before the register.
_SET_SPLITS = """
    CREATE VIEW line_splits AS SELECT line, text, sample, also_like,
        split_of(origin, origin_date, source_split, pinned_split) AS split FROM register;
    UPDATE records SET split = line_splits.split FROM line_splits
        WHERE records.line = line_splits.line;
    UPDATE records SET split = split_of(origin_of(name), NULL, NULL, NULL) WHERE split IS NULL;
    CREATE TABLE given_splits AS
        SELECT id, coalesce(sources.split, own.split) AS split
        FROM records JOIN sources USING (source)
        LEFT JOIN (SELECT slot, split FROM parsed WHERE split NOT NULL) own USING (slot)
        WHERE coalesce(sources.split, own.split) NOT NULL;
    UPDATE records SET split = given_splits.split, is_given_test = given_splits.split ^@ 'test'
        FROM given_splits WHERE records.id = given_splits.id
"""
_IN_SEVERAL_SPLITS = """
    WITH shared AS (SELECT text, unnest(also_like) AS other FROM register WHERE len(also_like) > 0)
    SELECT slot, list(DISTINCT sample)
    FROM records ANTI JOIN given_splits USING (id)
    JOIN (SELECT line, other FROM register JOIN shared USING (text)) USING (line)
    JOIN (FROM line_splits WHERE sample NOT NULL) earlier ON earlier.text = other
    WHERE reason IS NULL AND earlier.split != records.split
        AND slot IN (SELECT slot FROM rows WHERE place IS NULL)
    GROUP BY slot
"""


class _Line(NamedTuple):
    line: int
    name: int
    text: int
    is_new: bool
    is_pinned: bool  # it follows no other line
    is_placeholder: bool
    similar: list[int]  # earlier lines, the closest first


def assign_splits(work: Workspace) -> None:
    """Give each new line of the register its origin, and each record its split."""
    _define_split_of(work)
    work.execute(
        """CREATE TABLE similar_lines (line BIGINT, other BIGINT, share DOUBLE);
           CREATE TABLE followed (line BIGINT, first BIGINT, also_like UBIGINT[])"""
    )
    new = work.count("SELECT count(*) FROM register WHERE origin IS NULL")
    if new and work.recipe.follows_similar_texts:
        # Either way gives the shingles that a new line shares. The second suits a first build.
        is_few = 4 * new < work.count("SELECT count(*) FROM register")
        wanted = "WHERE is_new" if is_few else "GROUP BY ALL HAVING count(*) > 1"
        work.execute(_SIMILAR.format(wanted=f"SELECT shingle FROM shingles {wanted}"))
        work.execute(_COPIES)
    if new and work.recipe.duplicates != "across-splits":  # which is about twins in two splits
        lines = map(_Line._make, work.query(_RELATED, names=_PLACEHOLDER_NAMES))
        work.insert("followed", _origins(lines))
    work.execute(_SET_ORIGINS)
    work.execute(_SET_SPLITS)
    if work.release:
        _follow_release(work)
    elif work.recipe.split_method == "papyrus-2022":
        _split_as_papyrus(work)


def _origins(lines: Iterable[_Line]) -> Iterator[tuple[int, int, list[int]]]:
    """Give each new line, the line whose origin it takes, and the similar texts it passes over."""
    known: dict[int, _Line] = {}
    firsts: dict[int, int] = {}
    with_text: defaultdict[int, list[_Line]] = defaultdict(list)
    last_with_name: dict[int, _Line] = {}
    for own in lines:
        same, similar = with_text[own.text], [known[line] for line in own.similar]
        last = last_with_name.get(own.name)
        parent = _parent_of(own, same, similar, last) if own.is_new and not own.is_pinned else None
        firsts[own.line] = firsts[parent.line] if parent else own.line
        others = sorted({one.text for one in similar if firsts[one.line] != firsts[own.line]})
        if parent or others:
            yield own.line, firsts[own.line], others
        known[own.line] = own
        if own.is_pinned or not same:
            same.append(own)
        if not own.is_placeholder:
            last_with_name[own.name] = own


def _parent_of(
    own: _Line, same: list[_Line], similar: list[_Line], last: _Line | None
) -> _Line | None:
    """Choose a line with the same text, else a similar one, else the document as it `last` was.

    In each of the first two steps, the document's own past goes before another's.
    """
    if last and last.text == own.text:
        return last
    if same:
        return same[-1]
    own_past = [one for one in similar if last and (one.text == last.text or one.name == own.name)]
    return next(iter(own_past + similar), last)


def _define_split_of(work: Workspace) -> None:
    if dates := work.settings.build.split_dates:
        day = "(date::TEXT || '-01-01')[:10]"
        test, validation = (f"{day} >= '{first_day}'" for first_day in reversed(dates))
    else:
        shares = work.recipe.split_shares
        test, validation = (
            f"origin >= {round(2**32 * sum(shares[:n]) / sum(shares))}" for n in (2, 1)
        )
    work.execute(
        f"""CREATE MACRO split_of(origin, date, source_split, pinned_split) AS coalesce(
                source_split, pinned_split,
                CASE WHEN {test} THEN 'test' WHEN {validation} THEN 'validation' ELSE 'train' END
            )"""
    )


def _follow_release(work: Workspace) -> None:
    work.execute(
        f"""UPDATE records SET split = listed.split FROM listed
            WHERE records.document = listed.document;
            UPDATE records SET reason = '{Reason.EXCLUDED}', detail = 'the release does not list it'
                WHERE reason IS NULL AND document NOT IN (SELECT document FROM listed)"""
    )


def _split_as_papyrus(work: Workspace) -> None:
    """Shuffle the pages as the paper did, which had listed them from the last to the first."""
    shuffled = np.random.RandomState(_PAPYRUS_SEED).permutation(_PAPYRUS_PAGES)
    parts = np.split(shuffled, [int(0.7 * _PAPYRUS_PAGES), int(0.8 * _PAPYRUS_PAGES)])
    work.execute("CREATE TABLE papyrus (handle TEXT, split TEXT)")
    for split, entries in zip(SPLITS, parts, strict=True):
        work.insert("papyrus", ((f"1866/{_PAPYRUS_PAGES - n}", split) for n in entries.tolist()))
    work.execute(
        """UPDATE records SET split = papyrus.split FROM papyrus
           WHERE document[len(source) + 2:] = handle AND id NOT IN (SELECT id FROM given_splits)"""
    )


def remove_rows_of_other_splits(work: Workspace, rows: Rows) -> None:
    """Where a document unites abstracts of several splits, remove those of the other splits."""
    samples, gone = dict(work.query(_IN_SEVERAL_SPLITS)), []
    for slot, candidate in rows.candidates(samples).items():
        staying = [place for place, reason in enumerate(candidate.reasons) if reason is None]
        foreign = [n for n in staying if _is_in_any(candidate.rows[n].abstract, samples[slot])]
        gone += [(slot, place) for place in foreign if foreign != staying]
    rows.remove(gone, IN_OTHER_SPLIT)


def _is_in_any(abstract: str, samples: list[list[int]]) -> bool:
    own = shingle_sample(words_of([abstract]))
    return any(share_of_shorter(own, other) >= NEAR_DUPLICATE_JACCARD for other in samples)
