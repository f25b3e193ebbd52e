"""The one line that names every choice behind a score."""

from collections.abc import Sequence

from kpcorpus import __version__
from kpcorpus.dataset.examples import Example, fingerprint
from kpcorpus.text.matching import stemmer_name
from kpcorpus.train.evaluation.bootstrap import RESAMPLES
from kpcorpus.train.evaluation.protocols import Protocol


def signature(examples: Sequence[Example], protocol: Protocol, subset: str, seed: int) -> str:
    fields = {
        "protocol": protocol.name,
        "precision": "over-k" if protocol.pad else "over-predicted",
        "f1": protocol.f1,
        "stem": _stemmers(examples) if protocol.stem else "none",
        "presence": "title+abstract" if protocol.search_title else "abstract",
        "repeated-gold": "merged" if protocol.merge_gold else "kept",
        "no-gold": "zero",
        "tokens": "lower-words",
        "language": _languages(examples),
        "data": fingerprint(examples),
        "rows": len(examples),
        "subset": subset,
        "bootstrap": RESAMPLES,
        "seed": seed,
        "kpcorpus": __version__,
    }
    return "|".join(f"{name}:{value}" for name, value in fields.items())


def _stemmers(examples: Sequence[Example]) -> str:
    languages = {language for example in examples for language in example.languages}
    return "+".join(sorted(set(map(stemmer_name, languages))))


def _languages(examples: Sequence[Example]) -> str:
    names = {
        f"{language}(assumed)" if example.language_assumed else language
        for example in examples
        for language in example.languages
    }
    return "+".join(sorted(names))
