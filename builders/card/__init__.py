"""The dataset's README.md, which is also its card on the Hugging Face Hub."""

from kpcorpus.builders.card.page import dataset_card

__all__ = ["dataset_card"]
