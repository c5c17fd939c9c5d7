"""A user's data, in any of the forms that a training loop holds it, as batches for a model."""

import copy
import inspect
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.data import Dataset

from funcspace.arrays import as_array, as_labels, as_numbers
from funcspace.models.borrowing import working_type
from funcspace.models.layers import own_modules, unwrapped, uses_batch_statistics

LABEL_KEYS = ("labels", "label", "targets", "target", "y")
_ARRAYS = (torch.Tensor, np.ndarray)
_SHUFFLED = (np.ndarray, np.random.Generator, np.random.RandomState, random.Random)
_TABLES = (torch.nn.Embedding, torch.nn.EmbeddingBag)


class Batch(NamedTuple):
    """Inputs and any labels: each an array, or tuples, lists and dicts that hold arrays."""

    inputs: Any
    labels: Any

    @property
    def rows(self) -> int:
        for part in tensors((self.labels, self.inputs)):
            if part.ndim:
                return len(part)
        raise ValueError("X must have one row for each sample, but holds no array.")

    def has_rows(self) -> bool:
        """Whether every array has a row for each sample, and there is no text."""
        text = any(isinstance(leaf, str) for leaf in tree_leaves(self))
        return not text and all(len(part) == self.rows for part in tensors(self) if part.ndim)

    def take(self, rows: slice) -> "Batch":
        return tree_map_only(_ARRAYS, lambda part: part[rows] if part.ndim else part, self)

    def join(self, other: "Batch") -> "Batch":
        """The samples of both. A single number is taken for a mean over its batch."""
        others, share = iter(tensors(other)), other.rows / (self.rows + other.rows)

        def both(first: torch.Tensor) -> torch.Tensor:
            second = next(others)
            if not first.ndim:
                return first.lerp(second, share) if first.is_floating_point() else first
            return torch.cat([first, second]) if first.shape[1:] == second.shape[1:] else first

        return tree_map_only(torch.Tensor, both, self)


class Batches:
    """The samples of `X` and `y`, or of a loader `X`, at most `rows` at a time.

    A batch is converted when its turn comes, so the data are never copied whole. `cut` becomes
    true once `rows` has divided what the user gave as one.
    """

    def __init__(
        self, model: torch.nn.Module, X: Any, y: Any, rows: int | None, *, labelled: bool = True
    ) -> None:
        self._model, self._like, self._labelled = model, working_type(model), labelled
        self._looks_up = any(isinstance(layer, _TABLES) for layer in model.modules())
        self.use_statistics = any(map(uses_batch_statistics, model.modules()))
        self.rows, self.cut = rows, False
        self.loader = X if y is None and is_loader(X) else None
        self._checked = self.loader is None
        if isinstance(X, Dataset) and not isinstance(X, Iterable):
            raise TypeError("X is a Dataset; pass DataLoader(X, batch_size=...).")
        if labelled and isinstance(X, Iterator):
            raise TypeError("X can be read only once; pass the DataLoader, or list(X).")
        if self.loader is not None:
            return
        if labelled and y is None:
            raise TypeError("y is missing; only a DataLoader, or a list of batches, has labels.")
        if isinstance(X, torch.utils.data.DataLoader):
            raise TypeError("A DataLoader brings its own labels; leave out y.")
        if torch.is_tensor(X) and not (X.is_floating_point() or X.is_complex() or self._looks_up):
            self._checked = not own_modules(model)  # which may index with X, or go by its type
        self._all = Batch(_arrays(X, "X"), _arrays(y, "y") if labelled else None)
        if isinstance(self._all.inputs, _ARRAYS) and len(self._all.inputs) != self._all.rows:
            raise ValueError(
                f"y must hold one label for each of the {len(self._all.inputs)} inputs in X, "
                f"but has {self._all.rows}."
            )

    def __iter__(self) -> Iterator[Batch]:
        given = [self._all] if self.loader is None else map(self._read, self.loader)
        for index, batch in enumerate(piece for whole in given for piece in self._split(whole)):
            where = f"Batch {index} of " if self.cut or self.loader is not None else ""
            inputs = self._convert(batch.inputs, f"{where}X", self._checked, self._looks_up)
            yield Batch(inputs, self._convert(batch.labels, f"{where}y", True, True))

    def _read(self, batch: Any) -> Batch:
        """Tell a loader's inputs from its labels."""
        batch = _with_arrays(batch, "X")
        if isinstance(batch, dict):
            keys = [key for key in LABEL_KEYS if key in batch]
            # A model that names the labels gets them too, as it does in a training loop.
            unread = set(keys) - set(_signature(self._model).parameters)
            inputs: Any = {key: part for key, part in batch.items() if key not in unread}
            if len(keys) == 1 or not self._labelled:
                return Batch(inputs, batch[keys[0]] if self._labelled else None)
        elif isinstance(batch, tuple | list) and len(batch) > 1:
            if not self._labelled and self._ends_in_an_input(batch):
                return Batch(tuple(batch), None)
            inputs = batch[0] if len(batch) == 2 else tuple(batch[:-1])
            return Batch(inputs, batch[-1] if self._labelled else None)
        elif not self._labelled:
            return Batch(batch, None)
        raise ValueError(
            "Without y, each batch of X must be (inputs, ..., labels), or a dict with exactly one "
            f"of the keys {', '.join(LABEL_KEYS)}; pass y, or give the loader such a collate_fn."
        )

    def _ends_in_an_input(self, parts: Any) -> bool:
        if not (_binds(self._model, *parts) and _binds(self._model, *parts[:-1])):
            return _binds(self._model, *parts)
        try:
            call(self._model, self._convert(tuple(parts), "X", False, True))
        except ValueError:
            return False
        raise ValueError(
            "The model runs with the last entry of X's batches and without it, so that could be an "
            "input or the labels. Pass dicts of the model's arguments, or batches without labels, "
            "as in (batch[0] for batch in loader)."
        )

    def _split(self, batch: Batch) -> Iterator[Batch]:
        if self.rows is None or batch.rows <= self.rows:
            yield batch
            return
        if self.use_statistics:
            raise ValueError(
                "With BatchNorm on batch statistics, a sample's output depends on the others in "
                "its batch, so batch_size would change the result. Leave it out, or call "
                "model.eval() to use the running statistics."
            )
        if not batch.has_rows():
            raise ValueError(
                f"batch_size needs a row for each of the {batch.rows} samples in every array, and "
                f"no text, but X and y hold {_shapes(tuple(batch))}; pass a DataLoader instead."
            )
        self.cut = True
        for start in range(0, batch.rows, self.rows):
            yield batch.take(slice(start, start + self.rows))

    def _convert(self, value: Any, name: str, checked: bool, keep_integers: bool) -> Any:
        """Unless a lone array is `checked`, indices keep their type and masks their infinities."""
        if checked and isinstance(value, _ARRAYS):
            return as_tensor(value, name, self._like, keep_integers=keep_integers)

        def convert(part: Any) -> torch.Tensor:
            part = part if torch.is_tensor(part) else torch.from_numpy(as_numbers(part, name))
            if part.isnan().any():
                raise ValueError(f"{name} holds a NaN; remove or replace it.")
            dtype = self._like.dtype if part.is_floating_point() else part.dtype
            return part.detach().to(self._like.device, dtype)

        return tree_map_only(_ARRAYS, convert, value)

    @contextmanager
    def replay(self) -> Iterator[None]:
        """Inside, shuffling, augmentation and a model's noise draw the same numbers every time."""
        batcher = getattr(self.loader, "batch_sampler", None)
        samplers = batcher, *(getattr(owner, "sampler", None) for owner in (self.loader, batcher))
        with ExitStack() as undo:
            for owner in (self.loader, *samplers):
                if isinstance(own := getattr(owner, "generator", None), torch.Generator):
                    undo.callback(own.set_state, own.get_state())
            # A sampler may shuffle its lists in place, while a training loop is reading them.
            for sampler in (owner for owner in samplers if hasattr(owner, "__dict__")):
                undo.callback(setattr, sampler, "__dict__", state := vars(sampler))
                data = getattr(self.loader, "dataset", None)
                rest = {name: value for name, value in state.items() if value is not data}
                sampler.__dict__ = state | tree_map_only(_SHUFFLED, copy.deepcopy, rest)
            undo.callback(random.setstate, random.getstate())
            undo.callback(np.random.set_state, np.random.get_state())  # noqa: NPY002
            torch.default_generator.manual_seed(0)
            if self._like.is_cuda:
                torch.cuda.default_generators[self._like.device.index].manual_seed(0)
            yield


def all_samples(model: torch.nn.Module, X: Any, y: Any) -> tuple[torch.Tensor, torch.Tensor]:
    """The inputs of a model with one input, and one real label for each."""
    like, batches = working_type(model), list(Batches(model, X, y, None))
    if not batches or any(len(tensors(batch)) != 2 for batch in batches):
        raise ValueError("X and y must be one array each, or X batches of (inputs, labels).")
    inputs, labels = (torch.cat(parts) for parts in zip(*map(tensors, batches), strict=True))
    return as_tensor(inputs, "X", like), as_tensor(as_labels(labels, len(inputs)), "y", like)


def call(model: torch.nn.Module, inputs: Any) -> Any:
    """The model's output. A tuple or dict is spread over its arguments, if it has that many."""
    inputs = tree_map_only(torch.Tensor, torch.clone, inputs)  # It may work in place.
    try:
        if isinstance(inputs, dict) and _binds(model, **inputs):
            return model(**inputs)
        if type(inputs) in (tuple, list) and _binds(model, *inputs):
            return model(*inputs)
        return model(inputs)
    except (AssertionError, LookupError, RuntimeError, TypeError) as error:
        raise ValueError(
            f"The model failed on a batch of X of shape {_shapes(inputs)}: {error}"
        ) from error


def tensors(tree: Any) -> list[Any]:
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, _ARRAYS)]


def as_tensor(
    value: Any, name: str, like: torch.Tensor, *, keep_integers: bool = False
) -> torch.Tensor:
    """A user's array, checked, in the dtype and on the device of `like`."""
    if torch.is_tensor(value) and value.is_floating_point():  # It need not leave its device.
        tensor = value.detach().to_dense().to(like).contiguous()
        if tensor.numel() and tensor.isfinite().all():
            return tensor
    given = as_numbers(value, name)
    array = as_array(given, name, dtype=np.float64 if like.itemsize == 8 else np.float32)
    if keep_integers and given.dtype.kind != "f":
        array = given if given.dtype == bool else given.astype(np.int64)
    return torch.from_numpy(array).to(like.device)


def is_loader(X: Any) -> bool:
    """Whether `X` yields batches. A list does unless its entries are numbers or rows of them."""
    if isinstance(X, list):
        lone = bool(X) and isinstance(X[0], _ARRAYS)
        return not X or any(part.ndim > lone for part in tensors(X[0])) or isinstance(X[0], Mapping)
    return isinstance(X, Iterable) and not (isinstance(X, Mapping | Sequence) or hasattr(X, "ndim"))


def _arrays(value: Any, name: str) -> Any:
    """One array with a row for each sample, or a tuple or dict of several."""
    if isinstance(value, Mapping) or isinstance(value, tuple) and any(map(np.ndim, tensors(value))):
        return _with_arrays(value, name)
    rows = value if isinstance(value, _ARRAYS) else as_numbers(value, name)
    if rows.ndim == 0:
        raise ValueError(f"{name} must have one row for each sample, but is a single number.")
    return rows.to_dense() if torch.is_tensor(rows) else rows


def _with_arrays(value: Any, name: str) -> Any:
    """Data frames and lists of numbers become arrays. Options, such as a flag, stay as they are."""
    if isinstance(value, Mapping):
        return {key: _with_arrays(part, name) for key, part in value.items()}
    if isinstance(value, list) and all(isinstance(x, int | float) for x in tree_leaves(value)):
        return as_numbers(value, name)
    if type(value) in (tuple, list):
        return type(value)(_with_arrays(part, name) for part in value)
    return as_numbers(value, name) if hasattr(value, "to_numpy") else value


def _shapes(tree: Any) -> Any:
    return tree_map_only(_ARRAYS, lambda part: tuple(part.shape), tree)


def _signature(model: torch.nn.Module) -> inspect.Signature:
    with suppress(ValueError):  # TorchScript may give none.
        return inspect.signature(unwrapped(model).forward)
    return inspect.signature(lambda *arguments, **named: None)


def _binds(model: torch.nn.Module, /, *arguments: Any, **named: Any) -> bool:
    with suppress(TypeError):
        return bool(_signature(model).bind(*arguments, **named))
    return False
