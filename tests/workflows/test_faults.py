"""After `kill -9` or a full disk, the same command finishes the job: nothing lost or doubled.

For the long run, set KPCORPUS_KILL_POINTS=50.
"""

import os
import random
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import pytest

from harness import faults
from harness.command import COMMAND
from harness.items import dataset_bytes, item_page, rows
from harness.server import serve
from harness.stores import bodies, numbered, stored
from kpcorpus.builders import build
from kpcorpus.crawlers import crawl
from kpcorpus.store import segments

KILL_POINTS = int(os.environ.get("KPCORPUS_KILL_POINTS", 6))
STAGES = ("crawl", "build", "compact")


@dataclass
class Stage:
    before: Path
    after: Path
    passes: Counter


def page(number, edition=1):
    # The comment does not compress, so that a segment outgrows the ledger.
    padding = random.Random(number).randbytes(8000).hex()
    subjects = [f"topic {number}", f"edition {number}-{edition}"]
    return f"{item_page(number, subjects=subjects)}<!--{padding}-->"


@pytest.fixture(scope="module")
def stages(tmp_path_factory):
    """A built corpus whose site then changes, before and after each job that updates it."""
    root = tmp_path_factory.mktemp("stages")
    with (
        serve({f"/{n}": page(n) for n in range(1, 13)}) as site,
        pytest.MonkeyPatch.context() as patch,
    ):
        patch.setattr(segments, "SEGMENT_RECORDS", faults.SEGMENT_RECORDS)
        folder = numbered(root / "start", site, 12)
        crawl(folder)
        build(folder, workers=1)
        site.pages |= {f"/{n}": page(n, edition=2) for n in (2, 7, *range(13, 25))}
        numbered(folder, site, 24)
        found = {}
        for job in STAGES:
            after = shutil.copytree(folder, root / job)
            found[job] = Stage(folder, after, faults.points_of(job, after))
            folder = after
        yield found


def dataset_of(folder):
    return {path: content for path, content in dataset_bytes(folder).items() if "dataset" in path}


def finish_and_compare(job, folder, stage):
    assert dataset_of(folder) in (dataset_of(stage.before), dataset_of(stage.after))
    result = faults.JOBS[job](folder)
    assert bodies(folder) == bodies(stage.after)
    assert len(stored(folder)) == len(stored(stage.after))
    assert len(list((folder / "raw").glob("*.gz*"))) == len({place[0] for place in stored(folder)})
    if job == "crawl":
        assert result.complete
        assert result.damaged_segments == ()
    else:
        assert dataset_bytes(folder) == dataset_bytes(stage.after)


@pytest.mark.parametrize("seed", range(KILL_POINTS))
def test_a_killed_job_is_finished_by_the_same_command(stages, tmp_path, seed):
    job = STAGES[seed % len(STAGES)]
    stage, chance = stages[job], random.Random(seed)
    for attempt in range(10):  # a line that commits on time is not passed equally often in each run
        folder = shutil.copytree(stage.before, tmp_path / str(attempt))
        line = chance.choice(sorted(stage.passes))
        if faults.kill_at(job, folder, (line, chance.randint(1, stage.passes[line]))):
            break
    else:
        pytest.fail("no point was reached")
    finish_and_compare(job, folder, stage)


@pytest.mark.parametrize("job", STAGES)
@pytest.mark.parametrize("room", [2_000, 60_000])
def test_a_full_disk_is_an_error_and_loses_nothing(stages, tmp_path, job, room):
    folder = shutil.copytree(stages[job].before, tmp_path / "corpus")
    assert faults.error_on_full_disk(job, folder, room // 4 if job == "build" else room)
    finish_and_compare(job, folder, stages[job])


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_the_command_gives_the_remedy_for_a_full_disk():
    with Path("/dev/full").open("w") as full:
        done = subprocess.run([*COMMAND, "--version"], stdout=full, stderr=subprocess.PIPE)
    assert b"No space left on device\nMake room" in done.stderr


def test_a_cold_build_after_compact_gives_the_same_bytes(stages, tmp_path):
    folder = shutil.copytree(stages["compact"].after, tmp_path / "corpus")
    shutil.rmtree(folder / ".cache")
    build(folder, workers=1)
    assert len(rows(folder)) == 24
    assert dataset_bytes(folder) == dataset_bytes(stages["build"].after)
