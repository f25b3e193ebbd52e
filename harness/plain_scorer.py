"""The three protocols for English, written plainly with NLTK: an oracle, and a speed to beat."""

import math
import re
from statistics import fmean

from nltk.stem.porter import PorterStemmer

PORTER = PorterStemmer()


def plain_scores(rows, rankings, protocol):
    """Rows are dicts of `title`, `abstract` and `keyphrases`."""
    scores = {}
    documents = [_divided(*pair, protocol) for pair in zip(rows, rankings, strict=True)]
    for kind in ("all", "present", "absent"):
        each = [_metrics(*document[kind], protocol) for document in documents]
        scores[kind] = means = {name: fmean(one[name] for one in each) for name in each[0]}
        for k in ("5", "10", "M", "O") if protocol == "standard" else ():
            means[f"f1@{k}"] = _f1(means[f"precision@{k}"], means[f"recall@{k}"])
    return scores


def _divided(row, ranking, protocol):
    def words(text):
        found = re.findall(r"\w+", text.lower())
        return found if protocol == "papyrus" else [PORTER.stem(word) for word in found]

    def present(phrase):
        return any(text[i : i + len(phrase)] == phrase for text in texts for i in range(len(text)))

    def distinct(phrases):
        return [phrase for i, phrase in enumerate(phrases) if phrase not in phrases[:i]]

    texts = [words(row["abstract"]), [] if protocol == "papyrus" else words(row["title"])]
    gold = list(filter(None, map(words, row["keyphrases"])))
    both = (
        distinct(gold) if protocol == "standard" else gold,
        distinct(list(filter(None, map(words, ranking)))),
    )
    return {
        "all": both,
        "present": [[phrase for phrase in phrases if present(phrase)] for phrases in both],
        "absent": [[phrase for phrase in phrases if not present(phrase)] for phrases in both],
    }


def _metrics(gold, predicted, protocol):
    hits = [phrase in gold for phrase in predicted]
    precisions = [sum(hits[:rank]) / rank for rank in range(1, len(hits) + 1) if hits[rank - 1]]
    metrics = {"map": sum(precisions) / len(gold) if gold else 0}
    for name, k in {"5": 5, "10": 10, "M": len(predicted), "O": len(gold)}.items():
        divisor = k if protocol == "standard" else len(hits[:k])
        precision = metrics[f"precision@{name}"] = sum(hits[:k]) / divisor if divisor else 0
        recall = metrics[f"recall@{name}"] = sum(hits[:k]) / len(gold) if gold else 0
        metrics[f"f1@{name}"] = _f1(precision, recall)
        ideal = _gain([True] * len(gold if name == "M" else gold[:k]))
        metrics[f"ndcg@{name}"] = _gain(hits[:k]) / ideal if ideal else 0
    return metrics


def _gain(hits):
    return sum(hit / math.log2(place + 2) for place, hit in enumerate(hits))


def _f1(precision, recall):
    return 2 * precision * recall / (precision + recall) if precision + recall else 0
