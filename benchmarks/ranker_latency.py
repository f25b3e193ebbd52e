"""How long a loaded model takes for one text: python -m benchmarks.ranker_latency RUN CORPUS"""

import statistics
import sys
import time

from kpcorpus.dataset.reader import read_data
from kpcorpus.train import load_model, predict

TEXTS = 200


def milliseconds(function, *arguments, **options):
    """Of processor time."""
    started = time.process_time()
    function(*arguments, **options)
    return 1000 * (time.process_time() - started)


def main(run, corpus):
    texts = [row.abstract for row in read_data(corpus, config="en", limit=TEXTS).examples]
    model = load_model(run)
    times = [milliseconds(model.predict, [text]) for text in texts]
    median, slow = statistics.median(times), statistics.quantiles(times, n=20)[-1]
    print(f"Loaded: median {median:.0f} ms, 95th percentile {slow:.0f} ms, first {times[0]:.0f} ms")
    print(f"With `predict`, which loads it: {milliseconds(predict, run, text=texts[0]):.0f} ms")


if __name__ == "__main__":
    main(*sys.argv[1:])
