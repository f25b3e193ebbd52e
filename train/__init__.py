"""Training, running and scoring keyphrase models."""

from kpcorpus.dataset.examples import Example
from kpcorpus.train.benchmark import benchmark
from kpcorpus.train.benchmark.cells import BenchmarkResult
from kpcorpus.train.evaluate import Evaluation, evaluate
from kpcorpus.train.load_model import LoadedModel, load_model
from kpcorpus.train.models.interface import Model, TrainableModel
from kpcorpus.train.overlap import OverlapResult, overlap
from kpcorpus.train.predict import PredictResult, predict
from kpcorpus.train.scoring.scores import Scores
from kpcorpus.train.train import MeanScores, TrainResult, train

__all__ = [
    "BenchmarkResult",
    "Evaluation",
    "Example",
    "LoadedModel",
    "MeanScores",
    "Model",
    "OverlapResult",
    "PredictResult",
    "Scores",
    "TrainResult",
    "TrainableModel",
    "benchmark",
    "evaluate",
    "load_model",
    "overlap",
    "predict",
    "train",
]
