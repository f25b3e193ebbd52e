"""Training, running and scoring keyphrase models."""

from kpcorpus.train.benchmarking.results import BenchmarkResult
from kpcorpus.train.benchmarking.running import benchmark
from kpcorpus.train.evaluation.evaluating import evaluate
from kpcorpus.train.evaluation.results import Evaluation, Scores
from kpcorpus.train.prediction.predicting import PredictResult, predict
from kpcorpus.train.seeds import MeanScores
from kpcorpus.train.training import TrainResult, train

__all__ = [
    "BenchmarkResult",
    "Evaluation",
    "MeanScores",
    "PredictResult",
    "Scores",
    "TrainResult",
    "benchmark",
    "evaluate",
    "predict",
    "train",
]
