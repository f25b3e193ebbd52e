"""A small, quick version of benchmarks/unattended_year.py."""

from harness.world.simulation import KINDS, simulate


def test_nothing_is_lost_or_changes_split_while_sources_change_and_fail(tmp_path):
    outcome = simulate(tmp_path, sources=len(KINDS), days=6, seed=1, haste=15)
    assert outcome.violations == []
    assert all(outcome.events[event] for event in ("edit", "deletion", "move", "twin"))
    assert outcome.states["failed"] + outcome.states["incomplete"] >= 5
