"""The options of models, declared once for the functions of `kpcorpus.train` and their commands.

A function takes `**options: Unpack[...]` of one of these classes, under `@with_options`.
"""

import inspect
from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Integral
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, TypedDict, TypeVar, cast, get_args

from kpcorpus.errors import UsageError, unknown_choice

Function = TypeVar("Function", bound=Callable[..., Any])
Precision = Literal["fp16", "bf16", "fp32"]


class Flag(NamedTuple):
    """How an option appears on the command line."""

    metavar: str | None
    help: str
    least: int | None = None


_PRECISION = Flag(None, "Of a neural model. [default: its own on an NVIDIA GPU, else fp32]")


class BenchmarkOptions(TypedDict, total=False):
    """The options that `benchmark` gives to each model that takes them."""

    top: Annotated[int | None, Flag("N", "Keyphrases for a row. [default: the model's own]", 1)]
    title: Annotated[
        bool | None, Flag(None, "Whether a model reads the title. [default: as in its paper]")
    ]
    embedder: Annotated[str | None, Flag("MODEL", "KeyBERT's sentence-transformers model.")]
    precision: Annotated[Precision | None, _PRECISION]
    endpoint: Annotated[
        str | None, Flag("URL", "An OpenAI-compatible server for llm:NAME. Key: OPENAI_API_KEY.")
    ]
    shots: Annotated[int | None, Flag("N", "Show llm:NAME the N most similar training rows.", 0)]
    shots_from: Annotated[
        str | Path | Iterable[Any] | None,
        Flag("DATA", "The training rows for --shots. [default: DATA's train split]"),
    ]
    prompt: Annotated[str | Path | None, Flag("FILE", "Your own prompt, with {text} in it.")]
    max_tokens: Annotated[int | None, Flag("N", "The longest reply, in tokens. [default: 128]", 1)]
    separator: Annotated[
        str | None,
        Flag("TEXT", "What someone else's model writes between keyphrases. [default: detected]"),
    ]


class ModelOptions(BenchmarkOptions, total=False):
    """The options of `predict` and `load_model`."""

    beams: Annotated[int | None, Flag("N", "Beams in a neural model's search.", 1)]
    merge_beams: Annotated[bool, Flag(None, "Give the keyphrases of all beams, not only the best.")]


class TrainingOptions(TypedDict, total=False):
    """The options of `train` that override a preset, or a model's own defaults."""

    epochs: Annotated[int | None, Flag("N", "Passes over the training rows.", 1)]
    batch_size: Annotated[int | None, Flag("N", "Rows in a step, over all GPUs.", 1)]
    learning_rate: Annotated[float | None, Flag("RATE", "The learning rate at its peak.")]
    max_input_tokens: Annotated[int | None, Flag("N", "Cut texts at N tokens.", 8)]
    max_target_tokens: Annotated[int | None, Flag("N", "Cut lists of keyphrases at N tokens.", 8)]
    title: Annotated[bool | None, Flag(None, "Put the title before the text.")]
    present_first: Annotated[
        bool | None, Flag(None, "Learn to write the keyphrases that occur in the text first.")
    ]
    precision: Annotated[Precision | None, _PRECISION]
    beams: Annotated[int | None, Flag("N", "Beams in the search, for the test and predict.", 1)]


def with_options(
    function: Function, annotation: Callable[[str, Any, Flag], Any] = lambda name, kind, flag: kind
) -> Function:
    """Spell out a function's `**options` in its signature, and pass on only those that are set.

    `annotation` makes a parameter's annotation from an option's name, type and flag.
    """
    signature = inspect.signature(function)
    *parameters, options = signature.parameters.values()
    [declaration] = get_args(options.annotation)
    declared = {name: get_args(hint) for name, hint in declaration.__annotations__.items()}
    unset = {name: False if kind is bool else None for name, (kind, _) in declared.items()}
    parameters += (
        inspect.Parameter(
            name, options.KEYWORD_ONLY, default=unset[name], annotation=annotation(name, kind, flag)
        )
        for name, (kind, flag) in declared.items()
    )
    signature = signature.replace(parameters=parameters)

    @wraps(function)
    def call(*arguments: Any, **keywords: Any) -> Any:
        signature.bind(*arguments, **keywords)  # raises Python's own error for a misspelt option
        for name in declared.keys() & keywords.keys():
            if keywords[name] is None or keywords[name] is unset[name]:
                del keywords[name]
            else:
                _check(name, keywords[name], declared[name][1])
        return function(*arguments, **keywords)

    vars(call)["__signature__"] = signature
    return cast(Function, call)


def flag_of(option: str) -> str:
    return f"--{option.replace('_', '-')}"


def _check(name: str, value: Any, flag: Flag) -> None:
    if flag.least is not None and not (isinstance(value, Integral) and int(value) >= flag.least):
        raise UsageError(f"`{name}` ({flag_of(name)}) must be a number of at least {flag.least}.")
    if name == "precision" and value not in get_args(Precision):
        raise unknown_choice("precision", value, get_args(Precision))
    if name == "separator" and not value:
        raise UsageError("--separator is empty.")
    if name == "title" and value not in (True, False):  # a title's text would pass for true
        raise UsageError(
            "`title` says whether the model reads titles, so it is True or False. "
            'To give a text its title, pass a row: [{"title": ..., "abstract": ...}]'
        )
