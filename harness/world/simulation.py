"""Daily runs of one corpus, each compared with the truth."""

import json
import random
import shutil
from collections import Counter
from dataclasses import dataclass, field
from datetime import UTC, date, datetime, time, timedelta
from itertools import cycle
from math import ceil
from unittest import mock

import time_machine

from harness.items import dataset_bytes, rows
from harness.world import archives, folders, repositories, sites
from harness.world.documents import Document, number_in
from harness.world.network import network
from kpcorpus.crawlers.http.hosts import Pace
from kpcorpus.workflows import compact, run

KINDS = (
    *(repositories.OaiRepository, sites.Sitemap, archives.Archive, folders.SavedPages),
    *(repositories.EPrints, sites.NumberedPages, archives.ArchivedPrefix, folders.SavedReplies),
    *(repositories.OaiRepository, sites.ListedPages, archives.NewsCrawl, folders.ExportedTable),
    *(repositories.OaiRepository, sites.Feed, archives.PubMed),
)
FIRST_DAY = date(2024, 1, 1)
FIRST_DOCUMENTS = 5
_FEWEST_DOCUMENTS = 4
_SWEEP_DAYS = 30
_FAULT_DAYS = (1, 1, 1, 2, 3, 5, 10, 40)
# The chance of each in a day: for one source, and from `compaction` on for the corpus.
_CHANCES = {
    "addition": 0.012,
    "twin": 0.004,
    "edit": 0.02,
    "deletion": 0.01,
    "move": 0.005,
    "fault": 0.02,
    "compaction": 0.03,
    "restored ledger": 0.015,
    "clock ahead": 0.01,
}


@dataclass
class Outcome:
    events: Counter = field(default_factory=Counter)
    states: Counter = field(default_factory=Counter)  # of every crawl of every source
    violations: list = field(default_factory=list)
    documents: int = 0  # at the end


def simulate(corpus, *, sources, days, seed, haste=1, after_run=None):
    """Run daily with faults, then once with none when a sweep is due, and then once more.

    With `haste`, everything comes so many times as often, and faults end that much sooner.
    """
    sweep_days = ceil(_SWEEP_DAYS / haste)
    with network() as servers, mock.patch.object(Pace, "back_off", return_value=0):
        world = World(corpus, servers, random.Random(seed), haste)
        world.populate(sources)
        watch = Watch(world, sweep_days)
        for _ in range(days):
            watch.run_today()
            if after_run:
                after_run(world)
            world.pass_a_day()
        world.heal(sweep_days)
        watch.require_the_truth()
        watch.require_the_same_bytes()
    return world.outcome


class World:
    def __init__(self, corpus, servers, chance, haste):
        self.corpus, self.network, self.chance, self.haste = corpus, servers, chance, haste
        self.today = FIRST_DAY
        self.sources, self.documents = [], []
        self.outcome = Outcome()

    def populate(self, count):
        for number, kind in zip(range(count), cycle(KINDS), strict=False):
            source = kind(self, f"{kind.__name__.lower()}-{number}")
            self.sources.append(source)
            for _ in range(FIRST_DOCUMENTS):
                self._addition(source)
            source.publish()

    def moment(self):
        """Some time before today's run."""
        midnight = datetime.combine(self.today, time(), UTC)
        return midnight + timedelta(seconds=self.chance.randrange(9 * 3600))

    def happens(self, event):
        has_happened = self.chance.random() < _CHANCES[event] * self.haste
        self.outcome.events[event] += has_happened
        return has_happened

    def pass_a_day(self):
        self.today += timedelta(days=1)
        for source in self.sources:
            is_small = len(source.live) <= _FEWEST_DOCUMENTS
            events = (event for event in source.events if not (is_small and event == "deletion"))
            event = next(filter(self.happens, events), None)
            if event:
                getattr(self, f"_{event}")(source)
            if self._fault_changes(source) or event:
                source.publish()

    def heal(self, days):
        self.today += timedelta(days=days)
        for source in self.sources:
            source.fault = None
            source.publish()

    def _fault_changes(self, source):
        if source.fault:
            source.fault_days -= 1
            source.fault = source.fault if source.fault_days else None
            return source.fault is None
        if self.happens("fault"):
            source.fault = self.chance.choice(source.faults)
            source.fault_days = ceil(self.chance.choice(_FAULT_DAYS) / self.haste)
            self.outcome.events[f"fault: {source.fault}"] += 1
        return source.fault is not None

    def _addition(self, source):
        number = len(self.documents)
        self.documents.append(Document(number, number, self.moment(), str(number)))
        source.documents.append(self.documents[-1])

    def _twin(self, source):
        original = self.chance.choice(self.chance.choice(self.sources).live)
        self._addition(source)
        twin = self.documents[-1]
        twin.work, twin.text = original.work, original.text
        twin.has_twin = original.has_twin = True

    def _edit(self, source):
        document = self.chance.choice(source.live)
        document.edition, document.changed_at = document.edition + 1, self.moment()
        if not document.has_twin and self.chance.random() < 0.3:
            document.text = f"{document.number} rewritten {document.edition}"

    def _deletion(self, source):
        """Of a twin if there is one, since the other must then take its place."""
        twins = [document for document in source.live if document.has_twin]
        document = self.chance.choice(twins or source.live)
        document.is_live, document.changed_at = False, self.moment()

    def _move(self, source):
        source.move()


class Watch:
    """Runs the corpus as its scheduler and its keeper would, and notes every broken promise."""

    def __init__(self, world, sweep_days):
        self.world, self.corpus, self.sweep_days = world, world.corpus, sweep_days
        self.had = set()  # the numbers of the documents that have been rows
        self.splits = {}  # by abstract
        self.has_backup = False

    def run_today(self):
        self._look_after_the_store()
        ahead = timedelta(days=3650 * self.world.happens("clock ahead"))
        self._check(self._run(ahead=ahead)[1])

    def require_the_truth(self):
        result, found = self._run()
        self._check(found)
        for source in result.crawl.sources:
            if source.problem:
                self._note(f"{source.name} is healthy, yet {source.state}: {source.problem}")
        live = [document for document in self.world.documents if document.is_live]
        truth = {(each.title, each.abstract, tuple(each.keyphrases)) for each in live}
        for row in found:
            if (row["title"], row["abstract"], tuple(row["keyphrases"])) not in truth:
                self._note(f"{row['document']} ({row['title']}) is not in its source")
        times = Counter(row["abstract"] for row in found)
        for document in live:
            if times[document.abstract] != 1:
                self._note(f"{self._name(document)} is there {times[document.abstract]} times")
        self.world.outcome.documents = len(found)

    def require_the_same_bytes(self):
        before = dataset_bytes(self.corpus)
        self.world.heal(self.sweep_days)
        self._run()
        if before != (after := dataset_bytes(self.corpus)):
            changed = [name for name in after if before.get(name) != after[name]]
            self._note(f"no source has changed, yet {', '.join(changed)} did")

    def _look_after_the_store(self):
        """A backup is restored some days after it was made. None outlives a compaction."""
        ledger, backup = self.corpus / "raw" / "ledger.sqlite", self.corpus / "backup.sqlite"
        if not ledger.exists():
            return
        if self.world.happens("compaction"):
            compact(self.corpus)
            self.has_backup = False
        elif self.has_backup and self.world.happens("restored ledger"):
            shutil.copy(backup, ledger)
        if not self.has_backup or self.world.today.day % 7 == 0:
            shutil.copy(ledger, backup)
            self.has_backup = True

    def _run(self, ahead=timedelta()):
        self._write_settings()
        with time_machine.travel(datetime.combine(self.world.today, time(10), UTC) + ahead):
            result = run(self.corpus, workers=1)
        for source, crawled in zip(self.world.sources, result.crawl.sources, strict=True):
            self.world.outcome.states[crawled.state] += 1
            source.has_just_moved &= crawled.state != "complete"
        return result, rows(self.corpus)

    def _write_settings(self):
        # The safeguard against shrinking is off, since it would hide a loss.
        lines = ['contact = "lab@example.org"', "[build]", "max_shrink = 1.0"]
        for source in self.world.sources:
            table = {"name": source.name} | source.settings()
            if table["kind"] != "files":
                table |= {"delay": 0, "sweep_days": self.sweep_days}
            lines += ["[[source]]", *(f"{key} = {json.dumps(table[key])}" for key in table)]
        (self.corpus / "corpus.toml").write_text("\n".join(lines), "utf-8")

    def _check(self, found):
        documents = [self.world.documents[number_in(row["title"])] for row in found]
        works = {document.work for document in documents}
        for number in sorted(self.had):
            if (document := self.world.documents[number]).is_live and document.work not in works:
                self._note(f"{self._name(document)} is lost")
                self.had.remove(number)
        self.had.update(document.number for document in documents)
        for row in found:
            if (first := self.splits.setdefault(row["abstract"], row["split"])) != row["split"]:
                self._note(f"{row['document']} has gone from {first} to {row['split']}")
                self.splits[row["abstract"]] = row["split"]

    def _name(self, document):
        source = next(each for each in self.world.sources if document in each.documents)
        return f"{document.title} of {source.name} (fault: {source.fault})"

    def _note(self, violation):
        self.world.outcome.violations.append(
            f"day {(self.world.today - FIRST_DAY).days}: {violation}"
        )
