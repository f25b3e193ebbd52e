"""Registries: the built-in kinds of source, parsers and models, and those of other packages."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from importlib.metadata import EntryPoint, entry_points
from typing import TypeVar

from kpcorpus.errors import KpcorpusError, unknown_choice

Plugin = TypeVar("Plugin")


class Registry(Mapping[str, Plugin]):
    """The plugins of one entry-point group, by name. None is imported before it is used.

    Other packages' plugins come first, in the order of their names, so that they can claim an
    input before a general built-in does.
    """

    def __init__(self, group: str, noun: str, built_in: Mapping[str, str]) -> None:
        """Register `built_in`, which gives each name a `module:attribute`, as entry points do."""
        self.group, self._noun = group, noun
        self._built_in = {name: EntryPoint(name, path, group) for name, path in built_in.items()}
        self._loaded: dict[str, Plugin] = {}

    @cached_property
    def installed(self) -> dict[str, EntryPoint]:
        """The entry points of other packages. A name that two packages claim is refused."""
        found: dict[str, EntryPoint] = {}
        for point in sorted(entry_points(group=self.group), key=lambda point: point.name):
            if rival := found.get(point.name) or self._built_in.get(point.name):
                raise KpcorpusError(
                    f"{_package(rival)} and {_package(point)} both have a {self._noun} named "
                    f"{point.name!r}. Uninstall {_package(point)}, or rename its entry point."
                )
            found[point.name] = point
        return found

    def named(self, name: str) -> Plugin:
        """Load the plugin that a user asks for, or refuse its name."""
        if name not in self:
            raise unknown_choice(self._noun, name, self)
        return self[name]

    def __getitem__(self, name: str) -> Plugin:
        if name not in self._loaded:
            point = self._built_in.get(name)
            self._loaded[name] = point.load() if point else self._load(self.installed[name])
        return self._loaded[name]

    def __contains__(self, name: object) -> bool:
        return name in self._built_in or name in self.installed

    def __iter__(self) -> Iterator[str]:
        return iter(self.installed | self._built_in)

    def __len__(self) -> int:
        return len(self.installed) + len(self._built_in)

    def _load(self, point: EntryPoint) -> Plugin:
        try:
            plugin: Plugin = point.load()
        except Exception as error:  # someone else's module can fail in any way
            raise KpcorpusError(
                f"The {self._noun} {point.name!r} cannot be loaded: {error!r}. "
                f"Upgrade or uninstall {_package(point)}."
            ) from error
        return plugin


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else "kpcorpus"
