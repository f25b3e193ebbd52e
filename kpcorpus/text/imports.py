"""Importing only what is needed of a library, where the whole would take seconds."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec, module_from_spec
from types import ModuleType


def import_alone(name: str) -> ModuleType:
    """Import a module without running its packages' `__init__`, and leave no trace of them.

    A later `import` of the library by anyone else gets all of it.
    """
    library, *below = name.split(".")
    if library in sys.modules:
        return import_module(name)
    try:
        for package in (".".join([library, *below[:depth]]) for depth in range(len(below))):
            if (spec := find_spec(package)) is None:
                raise ModuleNotFoundError(f"No module named {package!r}", name=package)
            sys.modules[package] = module_from_spec(spec)
        return import_module(name)
    finally:
        for loaded in [key for key in sys.modules if key.partition(".")[0] == library]:
            del sys.modules[loaded]


@contextmanager
def hidden(*libraries: str) -> Iterator[None]:
    """Make libraries that are not yet imported seem not to be installed, within a block."""

    class Refusal:
        def find_spec(self, name: str, *_: object, **__: object) -> None:
            if name in libraries:
                raise ModuleNotFoundError(f"No module named {name!r}", name=name)

    sys.meta_path.insert(0, refusal := Refusal())
    try:
        yield
    finally:
        sys.meta_path.remove(refusal)
