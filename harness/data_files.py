"""Made-up rows, as files of DATA and as examples."""

import json

from kpcorpus.dataset.examples import to_example


def write_lines(path, rows):
    path.write_text("".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows), "utf-8")
    return path


def example(abstract="", keyphrases=(), **columns):
    row = {"abstract": abstract, "keyphrases": list(keyphrases), "language": "en"} | columns
    return to_example(row, "0", None, labelled=True)


class Notes(list):
    """A `progress` that keeps the notes."""

    note = list.append

    def update(self, task, done, total):
        pass
