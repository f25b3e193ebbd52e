"""Neural models, one in each of seq2seq, causal, tagger and copyrnn, and their training."""

from kpcorpus.errors import needs_extra

with needs_extra("train"):
    import accelerate  # noqa: F401
    import matplotlib  # noqa: F401
    import torch  # noqa: F401
    import transformers  # noqa: F401
