"""A filter that takes rows as they arrive."""

import threading
from collections.abc import Mapping
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from shoal import _core
from shoal._data import Table, data_of
from shoal._errors import InputError
from shoal._model import Model
from shoal._result import Result, Values
from shoal._run import Console, give_options, instance_of, named_values


class StateCovariance(NamedTuple):
    """The means and the covariance matrix of the named states."""

    names: list[str]
    means: Values
    matrix: Values


class OnlineFilter:
    """A filter that takes rows as they arrive, in bounded memory. It gives the same bits as filter() would.

    It has the options of filter(), apart from the data and the files to write. Pickling it saves its particles.
    """

    def __init__(self, model: Model | type[Model], **options: Any) -> None:
        if refused := options.keys() & {"data", "output", "report", "checkpoint", "checkpoint_every", "resume"}:
            raise InputError(f"an OnlineFilter has no {min(refused)}: give rows to update(), and pickle it to save it")
        if options.get("seed") is None:
            options["seed"] = int(np.random.default_rng().integers(2**32))
        self._model, self._options = instance_of(model), options
        self._command = _core.OnlineCommand()
        give_options(self._command, options)
        if options.get("time") is not None and options.get("start") is not None:
            self._command.example = data_of({options["time"]: [options["start"]]})
        self._command.run(self._model, Console())
        self._filter, self._lock = self._command.filter(), threading.Lock()

    def _call(self, method: str, *arguments: Any) -> Any:
        with self._lock:  # An update releases the interpreter's lock.
            return getattr(self._filter, method)(*arguments)

    def update(self, rows: Table) -> Result:
        """Filters one or more rows, as in `update({"flow": 1120})`. After an error, the filter is as it was.

        The result has those rows alone, and the log-likelihood of all so far.
        """
        console = Console()
        dataset, warnings = self._call("update", self._command.renamed(data_of(rows)), console)
        for warning in warnings:
            console.warn(warning.encode())
        summary = {"log_likelihood": self.log_likelihood, "rows": self.rows, "warnings": warnings}
        return Result(summary, f"log likelihood {self.log_likelihood} after {self.rows} rows", dataset)

    @property
    def log_likelihood(self) -> float:
        """The log-likelihood of the rows so far."""
        return float(self._call("log_likelihood"))

    @property
    def rows(self) -> int:
        """The number of rows so far."""
        return int(self._call("rows"))

    def particles(self, name: str, replicate: int = 0) -> Values:
        """The particles' values of a state or a Derived."""
        return np.array(self._call("particles", name, replicate))

    def weights(self, replicate: int = 0) -> Values:
        """The particles' weights, which sum to 1."""
        return np.array(self._call("weights", replicate))

    def set(self, values: Mapping[str, Any]) -> None:
        """Changes parameters, from the next row on."""
        self._call("set", [(name, float(value)) for name, value in named_values(values)])

    def set_particles(self, state: str, values: ArrayLike, replicate: int = 0) -> None:
        """Overwrites a state in every particle."""
        self._call("set_particles", state, np.asarray(values, dtype=float).tolist(), replicate)

    def set_weights(self, weights: ArrayLike, replicate: int = 0) -> None:
        """Overwrites the weights, which need not sum to 1. The log-likelihood stays as it is."""
        self._call("set_weights", np.asarray(weights, dtype=float).tolist(), replicate)

    def covariance(self) -> StateCovariance:
        """The means and the covariance of the states given the rows so far, pooled over the replicates."""
        names, means, matrix = self._call("covariance")
        return StateCovariance(names, np.array(means), np.array(matrix))

    def result(self) -> Result:
        """The group "particles", with each state and the weight of every particle."""
        return Result({}, f"the particles after {self.rows} rows", self._call("dataset"))

    def undo_update(self) -> None:
        """Takes back the last update(), such as one in which all weights vanished."""
        self._call("undo_update")

    def restart(self) -> None:
        """Forgets the rows so far, and draws the states from initial() again at the time of the last row."""
        self._call("restart")

    def fork(self) -> Self:
        """A copy that draws from new random streams. A plain copy repeats this one's draws."""
        forked = object.__new__(type(self))
        vars(forked).update(vars(self), _filter=self._call("fork"), _lock=threading.Lock())
        return forked

    def __getstate__(self) -> tuple[Model, dict[str, Any], bytes]:
        return self._model, self._options, self._call("save")

    def __setstate__(self, state: tuple[Model, dict[str, Any], bytes]) -> None:
        model, options, saved = state
        OnlineFilter.__init__(self, model, **options)
        self._call("restore", saved)
