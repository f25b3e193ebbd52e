"""A ranker against the Papyrus paper's best systems, on nine test sets, and its time for a text.

    kpcorpus train papyrus --config multilingual --model ranker --no-title --eval-limit 0 --out RUN
    python -m benchmarks.ranker_scores RUN papyrus BENCHMARKS

`papyrus` is built with the recipe `papyrus-2022`, and BENCHMARKS is the folder of the outside sets.
"""

import sys
import time
from functools import cache
from pathlib import Path

import numpy as np

from kpcorpus.dataset.reader import read_data
from kpcorpus.train import evaluate, load_model
from kpcorpus.train.scoring.alignment import Aligner
from kpcorpus.train.scoring.protocols import protocol_named

# Present F1@10 of the best that is unsupervised or trained on Papyrus alone.
CONFIGS = {"en": 34.6, "fr": 33.3, "multilingual": 30.6, "joined": 22.6}
OUTSIDE = {"wikinews": 28.5, "inspec": 27.8, "nus": 31.3, "pak2018": 7.4, "110ptbnkp": 21.4}
SHOWN = 0.2  # the confidence from which calibration is measured


def calibration_error(examples, found):
    """Give the mean gap between confidence and precision, in ten bins. Stems are matched."""
    gaps, counts = np.zeros(11), 0
    for example, confidences in zip(examples, found, strict=True):
        shown = [keyphrase for keyphrase, chance in confidences.items() if chance >= SHOWN]
        aligned = Aligner(example, protocol_named("standard")).align(shown)
        for prediction, match in zip(aligned.predictions, aligned.matches(), strict=True):
            confidence = confidences[prediction.text]
            gaps[int(10 * confidence)] += confidence - bool(match)
            counts += 1
    return np.abs(gaps).sum() / counts


def main(run, corpus, benchmarks):
    model, milliseconds = load_model(run), []

    @cache  # `multilingual` has the rows of `fr` and `en`
    def predicted(abstract, language):
        started = time.process_time()
        (keyphrases,) = model.predict([{"abstract": abstract, "language": language}])
        milliseconds.append(1000 * (time.process_time() - started))
        return keyphrases

    sets = {name: (Path(benchmarks, f"{name}.jsonl"), None) for name in OUTSIDE}
    sets |= {name: (corpus, name) for name in CONFIGS}
    for name, (data, config) in sets.items():
        milliseconds.clear()
        rows = read_data(data, config=config).examples
        found = {row.id: predicted(row.abstract, row.language) for row in rows}
        scores = evaluate(data, found, config=config, protocol="papyrus").scores
        median, slow = np.percentile(milliseconds or [np.nan], [50, 95])
        print(
            f"{name}: present F1@10 {100 * scores.present['f1@10']:.1f} "
            f"(paper {(CONFIGS | OUTSIDE)[name]}), "
            f"absent R@10 {100 * scores.absent['recall@10']:.1f}; "
            f"{median:.0f} ms for the median text, {slow:.0f} at the 95th percentile",
            flush=True,
        )
        if name == "en":
            standard = evaluate(data, found, config=config, protocol="standard").scores
            texts = [{"abstract": row.abstract, "language": row.language} for row in rows]
            uncut = model.candidates(texts)
            fives = {row.id: list(each)[:5] for row, each in zip(rows, uncut, strict=True)}
            top = evaluate(data, fives, config=config, protocol="standard").scores
            print(
                f"en: F1@5 of all keyphrases {100 * standard.all['f1@5']:.1f} "
                f"({100 * scores.all['f1@5']:.1f} under `papyrus`), "
                f"and {100 * top.all['f1@5']:.1f} with --top 5; "
                f"calibration error {calibration_error(rows, uncut):.3f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
