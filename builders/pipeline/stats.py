"""Stats: where every record went, and the papers' statistics, counted from the plan's tables."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import UTC, datetime

from kpcorpus.builders.pipeline import Plan
from kpcorpus.builders.pipeline.learn import SourceHabits
from kpcorpus.builders.pipeline.splits import IN_OTHER_SPLIT
from kpcorpus.builders.pipeline.workspace import Workspace
from kpcorpus.config.habits import Habit
from kpcorpus.dataset.schema import FORMAT_VERSION, JOINED, MULTILINGUAL, SPLITS
from kpcorpus.dataset.stats import HabitStats, Leakage, SourceStats, SplitStats, Stats
from kpcorpus.records import Reason
from kpcorpus.text.fingerprints import label_fingerprint
from kpcorpus.text.language_tags import UNKNOWN_LANGUAGE
from kpcorpus.text.licenses import UNKNOWN
from kpcorpus.text.presence import TALLIES

# A language gets a config with this many rows, or in a tiny corpus with this share of them.
CONFIG_ROWS, CONFIG_SHARE = 10, 0.1
_RIGHTS_LISTED = 20
_EXAMPLES_LISTED = 5  # of one rule in one source
_FINDINGS_LISTED = 200  # of one habit of one source

_KEPT = f"""
    CREATE TABLE kept AS
    SELECT source, epoch_us(captured_at) AS captured, coalesce(type, '{UNKNOWN}') AS type, database,
        rights, counted_license, opt_out, len(refusals) > 0 AS is_opted_out,
        removed_keyphrases, removed_abstracts, keyword_lists
    FROM described WHERE reason IS NULL;
    CREATE VIEW removed_rows AS SELECT rows.* FROM rows JOIN records USING (slot)
        WHERE records.reason IS NULL AND rows.reason NOT NULL
"""
# Also of the records that lost every subject, but of none that was taken out on purpose.
_EXAMPLES = f"""
    SELECT source, rule, min_by(subject, (-records, hash_of(subject)), {_EXAMPLES_LISTED}) FROM (
        SELECT source, entry.key AS rule, entry.value AS subject, count(*) AS records FROM (
            SELECT source, unnest(map_entries(removed_examples)) AS entry
            FROM described WHERE reason IS NULL
                OR reason IN ('{Reason.NO_KEYPHRASES}', '{Reason.TOO_FEW_KEYPHRASES}')
        ) GROUP BY ALL
    ) GROUP BY ALL ORDER BY source, rule
"""
_BY_RULE = """SELECT entry.key, sum(entry.value)
              FROM (SELECT unnest(map_entries({})) AS entry FROM kept) GROUP BY ALL"""


def stats_of(plan: Plan, digest: str, inputs: str) -> Stats:
    """Count what the plan holds. `digest` is that of the shards, and `inputs` of what made them."""
    work = plan.work
    work.execute(_KEPT)
    sources = _sources(work, plan.habits)
    dropped = _total(source.dropped for source in sources.values())
    in_removed_rows = {"in_removed_row": work.count("SELECT sum(n_keyphrases) FROM removed_rows")}
    rights = _counts(work, "SELECT rights, count(*) FROM kept WHERE rights != '' GROUP BY ALL")
    return Stats(
        format_version=FORMAT_VERSION,
        recipe=work.recipe.name,
        records=work.count("SELECT count(*) FROM records"),
        documents=work.count("SELECT count(*) FROM documents"),
        dropped=dropped,
        removed_rows=_counts(work, "SELECT reason, count(*) FROM removed_rows GROUP BY ALL"),
        removed_keyphrases=_total(
            [_counts(work, _BY_RULE.format("removed_keyphrases")), in_removed_rows]
        ),
        removed_descriptions=_counts(work, _BY_RULE.format("removed_abstracts")),
        site_labels=_site_labels(work, plan.habits),
        leakage=_leakage(work, dropped),
        sources=sources,
        languages=_rows_by_language(work),
        rights=dict(list(rights.items())[:_RIGHTS_LISTED]),
        licenses=_total(source.licenses for source in sources.values()),
        types=_counts(work, "SELECT type, count(*) FROM kept GROUP BY ALL"),
        opt_outs=_total(source.opt_outs for source in sources.values()),
        checked=plan.corrections.checked(),
        corrected_rows=sum(
            not (drop or removal) for _, drop, removal in plan.corrections.outcomes()
        ),
        configs=_configs(work),
        digest=digest,
        inputs=inputs,
    )


def _rows_by_language(work: Workspace) -> dict[str, int]:
    query = """SELECT language, count(*) FROM staying_rows WHERE place NOT NULL GROUP BY 1
               ORDER BY 2 DESC, 1"""
    return dict(work.query(query))


def configs_of(work: Workspace) -> tuple[str, ...]:
    rows = _rows_by_language(work)
    enough = min(CONFIG_ROWS, CONFIG_SHARE * sum(rows.values()))
    languages = [code for code in rows if rows[code] >= enough and code != UNKNOWN_LANGUAGE]
    has_several = sum(rows.values()) > work.count("SELECT count(*) FROM documents")
    return MULTILINGUAL, *languages, *[JOINED] * has_several


def _sources(work: Workspace, habits: dict[str, SourceHabits]) -> dict[str, SourceStats]:
    records = dict(work.query("SELECT source, count(*) FROM records GROUP BY source"))
    query = """SELECT source, (count(*), count_if(is_opted_out), min(captured), max(captured))
               FROM kept GROUP BY source"""
    totals = dict(work.query(query))
    dropped = _by_source(work, "reason", "records")
    licenses = _by_source(work, "counted_license", "kept")
    databases = _by_source(work, "database", "kept")
    opt_outs = _by_source(work, "signal", "(SELECT source, unnest(opt_out) AS signal FROM kept)")
    examples: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for name, rule, subjects in work.query(_EXAMPLES):
        examples[name][rule] = subjects
    sources = {}
    for source in work.settings.sources:
        name = source.name
        documents, opted_out, first, last = totals.get(name, (0, 0, None, None))
        sources[name] = SourceStats(
            kind=source.kind,
            records=records.get(name, 0),
            documents=documents,
            first_capture=_time(first),
            last_capture=_time(last),
            dropped=dropped[name],
            licenses=licenses[name],
            opt_outs=opt_outs[name],
            opted_out=opted_out,
            databases=databases[name],
            habits=_habits(habits[name]),
            removed_examples=examples[name],
        )
    return sources


def _habits(habits: SourceHabits) -> dict[str, list[HabitStats]]:
    """List a source's findings by habit, the most frequent first."""
    found = sorted(habits.findings(), key=lambda each: (-each[1].records, each[0], each[1].text))
    listed = {
        habit.value: [
            HabitStats(value=finding.text, records=finding.records, publisher=publisher or None)
            for publisher, finding in found
            if finding.habit == habit
        ]
        for habit in Habit
    }
    return {habit: own[:_FINDINGS_LISTED] for habit, own in listed.items() if own}


def _site_labels(work: Workspace, habits: dict[str, SourceHabits]) -> dict[str, list[str]]:
    """List each source's labels, as spelt in the first record that has them."""
    spelt: dict[str, dict[int, str]] = defaultdict(dict)
    for source, label in work.query(
        """SELECT source, label
           FROM (SELECT source, id, unnest(labels) AS label FROM described WHERE len(labels) > 0)
           GROUP BY ALL ORDER BY min(id), label"""
    ):
        spelt[source].setdefault(label_fingerprint(label), label)
    for source, own in habits.items():
        for text in sorted(one.text for _, one in own.findings() if one.habit == Habit.SITE_LABELS):
            spelt[source].setdefault(label_fingerprint(text), text)
    return {source: sorted(labels.values()) for source, labels in sorted(spelt.items())}


def _leakage(work: Workspace, dropped: dict[str, int]) -> Leakage:
    return Leakage(
        duplicates_across_splits=work.count(
            """SELECT count(*) FROM duplicates JOIN records USING (id)
               JOIN records kept ON kept.id = original WHERE kept.split != records.split"""
        ),
        rows_across_splits=work.count(
            f"SELECT count(*) FROM rows WHERE reason = '{IN_OTHER_SPLIT}'"
        ),
        in_outside_test_sets=dropped.get(Reason.IN_OUTSIDE_TEST_SET, 0),
        keyword_lists_in_abstracts=work.count("SELECT sum(keyword_lists) FROM kept"),
    )


def _configs(work: Workspace) -> dict[str, dict[str, SplitStats]]:
    tallies: dict[str, dict[str, Counter[str]]] = {
        c: defaultdict(Counter) for c in configs_of(work)
    }
    for split, language, is_single, is_joined, *sums in work.query(
        f"""SELECT split, language, place NOT NULL, is_joined,
                {", ".join(f"sum(n_{name})" for name in TALLIES)}
            FROM staying_rows GROUP BY split, 2, 3, 4
            ORDER BY list_position($usual, split), split""",
        usual=list(SPLITS),
    ):
        configs = [MULTILINGUAL, language] * is_single + [JOINED] * is_joined
        for config in tallies.keys() & configs:
            tallies[config][split].update(dict(zip(TALLIES, sums, strict=True)))
    return {
        config: {split: SplitStats.of(tally) for split, tally in splits.items()}
        for config, splits in tallies.items()
    }


def _time(microseconds: int | None) -> datetime | None:
    return None if microseconds is None else datetime.fromtimestamp(microseconds // 10**6, UTC)


def _counts(work: Workspace, query: str) -> dict[str, int]:
    return _total([dict(work.query(query))])


def _by_source(work: Workspace, column: str, table: str) -> dict[str, dict[str, int]]:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for source, value, count in work.query(
        f"""SELECT source, {column}, count(*) FROM {table} WHERE {column} NOT NULL
            GROUP BY ALL ORDER BY 3 DESC, 2"""
    ):
        counts[source][value] = count
    return counts


def _total(parts: Iterable[Mapping[str, int]]) -> dict[str, int]:
    """Add up counts, and put the largest first."""
    total = sum(map(Counter, parts), Counter())
    return dict(sorted(total.items(), key=lambda item: (-item[1], item[0])))
