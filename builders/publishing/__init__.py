"""Publishing a dataset or a trained model on the Hugging Face Hub."""

from kpcorpus.builders.publishing.job import PublishResult, publish

__all__ = ["PublishResult", "publish"]
