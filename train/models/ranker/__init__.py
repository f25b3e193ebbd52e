"""A supervised baseline for any language and no GPU, with no tagger or list of stop words.

1. `features`: the candidates are a text's runs of up to five words, the keyphrases of the most
   similar training documents, and known keyphrases whose words are scattered over the text.
2. `cascade`: boosted trees give each candidate a probability, from its frequency, position and
   neighbours, from the training set's statistics (`index`) and from its words' `embeddings`.
3. With enough training rows, more trees and a `network` rerank the likeliest 80.
4. `confidence`: variants are merged, guesses are dropped, and the probabilities are calibrated.
5. `model`: a text gets as many phrases as maximise its expected F1.

The design was chosen on Papyrus's validation rows, Krapivin and SemEval. A run is text, JSON and
plain arrays, so loading one runs no code. Its trees name their features, so no feature can be
renamed or removed while stored runs use it.
"""

from kpcorpus.errors import needs_extra

with needs_extra("baselines"):
    import lightgbm  # noqa: F401
