"""A sentence-transformers model, for KeyBERT and for the semantic scores."""

from kpcorpus.errors import KpcorpusError, needs_extra
from kpcorpus.train.presets import Precision

with needs_extra("baselines"):
    from sentence_transformers import SentenceTransformer

    from kpcorpus.train.models.torch_setup import DTYPES, quiet_transformers

BATCH_SIZE = 128


def load_embedder(name: str, precision: Precision | None = None) -> SentenceTransformer:
    try:
        with quiet_transformers():
            embedder = SentenceTransformer(name)
    except (OSError, ValueError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise KpcorpusError(
            f"The embedder {name} cannot be loaded: {cause} Give another's Hub id or folder."
        ) from None
    return embedder.to(DTYPES[precision]) if precision else embedder
