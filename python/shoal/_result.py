"""What a command returns."""

import html
import importlib
import os
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

import numpy as np

from shoal import _core
from shoal._errors import InputError

Values = np.ndarray[Any, Any]


def _numbers(contents: bytes, are_dates: bool) -> Values:
    values = np.frombuffer(contents).copy()
    return np.round(values * 86_400e6).astype("datetime64[us]") if are_dates else values


def _coordinates(kind: Any, contents: bytes, labels: list[str]) -> Values:
    if kind == _core.Coordinates.Text:
        return np.array(labels, dtype=str)
    values = _numbers(contents, kind == _core.Coordinates.Date)
    return values.astype(int) if kind == _core.Coordinates.Counter else values


class Group(Mapping[str, Values]):
    """Variables that belong together, as numpy arrays by name. An array's elements, such as `mean[0]`, work too."""

    def __init__(self, dimensions: list[Any], variables: list[Any], arrays: list[Any]) -> None:
        self.coordinates: dict[str, Values] = {name: _coordinates(*rest) for name, *rest in dimensions}
        self.dimensions: dict[str, list[str]] = {name: own for name, own, _, _ in variables}
        self._elements = {
            name: _numbers(contents, are_dates).reshape([len(self.coordinates[axis]) for axis in own])
            for name, own, contents, are_dates in variables
        }
        self._arrays: dict[str, Values] = {}
        for name, elements, axes in arrays:
            self.coordinates.update({axis: _coordinates(*rest) for axis, *rest in axes})
            self.dimensions[name] = self.dimensions[elements[0]] + [axis for axis, *_ in axes]
            shape = [len(self.coordinates[axis]) for axis in self.dimensions[name]]
            self._arrays[name] = np.stack([self._elements[element] for element in elements], -1).reshape(shape)

    def __getitem__(self, name: str) -> Values:
        for known in (self._arrays, self._elements, self.coordinates):
            if name in known:
                return known[name]
        raise KeyError(f"{name}: the group has {', '.join(self)}")

    def __iter__(self) -> Iterator[str]:
        return iter(self._arrays)

    def __len__(self) -> int:
        return len(self._arrays)

    def __repr__(self) -> str:
        return f"<a group of {', '.join(self)}>"

    def columns(self) -> dict[str, Values]:
        """A table with a column for each element, and a row for each position along the dimensions of the largest.

        A variable over fewer dimensions is repeated. One over any other dimension is left out.
        """
        axes = self.dimensions[max(self._elements, key=lambda name: self._elements[name].size)] if self else []
        shape = [len(self.coordinates[axis]) for axis in axes]

        def spread(values: Values, own: list[str]) -> Values:
            ordered = values.transpose([own.index(axis) for axis in axes if axis in own])
            sizes = [size if axis in own else 1 for axis, size in zip(axes, shape, strict=True)]
            return np.broadcast_to(ordered.reshape(sizes), shape).flatten()

        table = {axis: spread(self.coordinates[axis], [axis]) for axis in axes}
        fitting = [name for name in self._elements if set(self.dimensions[name]) <= set(axes)]
        return table | {name: spread(self._elements[name], self.dimensions[name]) for name in fitting}

    def to_pandas(self) -> Any:
        """columns() as a pandas frame."""
        return importlib.import_module("pandas").DataFrame(self.columns())

    def to_polars(self) -> Any:
        """columns() as a Polars frame."""
        return importlib.import_module("polars").DataFrame(self.columns())

    def to_xarray(self) -> Any:
        """The group as an xarray Dataset."""
        variables = {name: (self.dimensions[name], values) for name, values in self.items()}
        return importlib.import_module("xarray").Dataset(variables, self.coordinates)


class Result:
    """A command's result.

    The entries of its `summary` are also attributes, as in `result.log_likelihood`, and have the names that the command
    line's JSON gives them. `result["posterior"]["beta"]` is a numpy array from one of its `groups`.
    """

    def __init__(self, summary: dict[str, Any], text: str, dataset: Any) -> None:
        self.summary, self._text, self._dataset = summary, text, dataset

    def __getstate__(self) -> dict[str, Any]:
        return {name: vars(self)[name] for name in ("summary", "_text", "_dataset")}

    def __getattr__(self, name: str) -> Any:
        summary = vars(self).get("summary", {})
        if name not in summary:
            raise AttributeError(f"the result has no {name}: its summary has {', '.join(summary)}")
        return summary[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.summary]

    @cached_property
    def _contents(self) -> tuple[dict[str, Any], dict[str, Group]]:
        attributes, groups = self._dataset.contents()
        return dict(attributes), {name: Group(axes, own, self._dataset.arrays(name)) for name, axes, own in groups}

    @property
    def attributes(self) -> dict[str, Any]:
        """How it was made: the model, the command, its options, the seed and the device."""
        return self._contents[0]

    @property
    def groups(self) -> dict[str, Group]:
        """The whole result, with the groups that its file would have."""
        return self._contents[1]

    def __getitem__(self, group: str) -> Group:
        if group not in self.groups:
            raise KeyError(f"{group}: the result has the groups {', '.join(self.groups)}")
        return self.groups[group]

    def _group(self, name: str | None) -> Group:
        if not self.groups:
            raise InputError("this result has only a summary")
        return self[name or ("posterior" if "posterior" in self.groups else next(iter(self.groups)))]

    def to_pandas(self, group: str | None = None) -> Any:
        """A group as a pandas frame; by default the main one, such as a fit's draws."""
        return self._group(group).to_pandas()

    def to_polars(self, group: str | None = None) -> Any:
        """A group as a Polars frame; by default the main one."""
        return self._group(group).to_polars()

    def to_xarray(self) -> Any:
        """An xarray DataTree with a node for each group, laid out as ArviZ expects."""
        nodes = {name: group.to_xarray().assign_attrs(self.attributes) for name, group in self.groups.items()}
        tree = importlib.import_module("xarray").DataTree.from_dict(nodes)
        tree.attrs.update(self.attributes)
        return tree

    def save(self, path: str | os.PathLike[str]) -> None:
        """Writes the whole result as .nc or .csv, which load() and the command line read, or its report as .html."""
        if os.fspath(path).lower().endswith(".html"):
            self._dataset.write_report(self._title(), os.fspath(path))
        else:
            self._dataset.write(os.fspath(path))

    def _title(self) -> str:
        return f"{self.attributes.get('model', '')}: {self.attributes.get('command', '')}"

    def __repr__(self) -> str:
        return self._text.rstrip("\n")

    def _repr_html_(self) -> str | None:
        if not self.groups:
            return None
        page = html.escape(self._dataset.html(self._title()))
        frame = f'<iframe sandbox="allow-scripts" style="width:100%;height:40em;border:0" srcdoc="{page}"></iframe>'
        return f"<pre>{html.escape(repr(self))}</pre>{frame}"


def load(path: str | os.PathLike[str]) -> Result:
    """Reads a result that `output` or Result.save() wrote, here or on the command line. Files hold no summary."""
    return Result({}, f"<the result in {os.fspath(path)}>", _core.read_dataset(os.fspath(path)))
