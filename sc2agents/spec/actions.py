"""An action is one row of integers: a function, then every argument that its set can need."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pysc2.lib import actions as pysc2_actions

from sc2agents.spec.coordinates import Size

FUNCTIONS = pysc2_actions.FUNCTIONS
ALL_FUNCTIONS = tuple(range(len(FUNCTIONS)))

# Every PySC2 function lists its own arguments in this order, so one sequence of
# autoregressive heads serves them all.
ARGUMENT_ORDER = (
    "queued",
    "select_point_act",
    "select_add",
    "select_unit_act",
    "select_unit_id",
    "control_group_act",
    "control_group_id",
    "select_worker",
    "build_queue_id",
    "unload_id",
    "screen",
    "screen2",
    "minimap",
)

Actions = NDArray[np.int32]


def function_ids(*names: str) -> tuple[int, ...]:
    """Returns PySC2's ids of the functions with these names."""
    return tuple(int(FUNCTIONS[name].id) for name in names)


def checked_rows(actions: ArrayLike, count: int, sizes: Sequence[int]) -> Actions:
    """Returns `actions` as [count, len(sizes)], or raises an error that names a bad value."""
    rows = np.asarray(actions)
    if rows.shape != (count, len(sizes)) or rows.dtype.kind not in "iu":
        raise ValueError(
            f"Expected integer actions of shape {(count, len(sizes))}, "
            f"got {rows.dtype} of shape {rows.shape}."
        )
    outside = (rows < 0) | (rows >= sizes)
    if outside.any():
        row, column = np.argwhere(outside)[0]
        raise ValueError(
            f"Column {column} of action {rows[row].tolist()} must be from 0 to {sizes[column] - 1}."
        )
    return np.ascontiguousarray(rows, np.int32)


class Argument(NamedTuple):
    """One of PySC2's argument types, as columns of an action."""

    name: str
    column: int  # Its place in an action row. A point takes two columns: x, then y.
    sizes: tuple[int, ...]

    @property
    def columns(self) -> slice:
        """Its columns in an action's row."""
        return slice(self.column, self.column + len(self.sizes))


class ActionLayout:
    """The columns of an action for one set of functions. Column 0 indexes `functions`."""

    def __init__(self, functions: Sequence[int], screen: Size, minimap: Size) -> None:
        self.functions = tuple(functions)
        self._index = {function: index for index, function in enumerate(functions)}
        points = {"screen": screen, "screen2": screen, "minimap": minimap}
        needed = {argument.name for function in functions for argument in FUNCTIONS[function].args}
        self.arguments: dict[str, Argument] = {}
        self.sizes = [len(functions)]
        for name in filter(needed.__contains__, ARGUMENT_ORDER):
            sizes = tuple(points.get(name) or getattr(pysc2_actions.TYPES, name).sizes)
            self.arguments[name] = Argument(name, len(self.sizes), sizes)
            self.sizes += sizes

    @cached_property
    def uses(self) -> NDArray[np.bool_]:
        """[function, argument]: whether the function takes the argument."""
        taken = [{argument.name for argument in FUNCTIONS[f].args} for f in self.functions]
        return np.array([[name in names for name in self.arguments] for names in taken], bool)

    @cached_property
    def used_columns(self) -> NDArray[np.bool_]:
        """[function, column]: whether that column of an action's row means anything."""
        widths = [len(argument.sizes) for argument in self.arguments.values()]
        return np.pad(self.uses.repeat(widths, axis=1), [(0, 0), (1, 0)], constant_values=True)

    def index(self, function_name: str) -> int:
        """Returns the value of column 0 that stands for a function."""
        return self._index[int(FUNCTIONS[function_name].id)]

    def rows(self, count: int, function_name: str = "no_op", **arguments: Any) -> Actions:
        """Returns `count` calls of one function. An argument is one value, or one value per row."""
        actions = np.zeros((count, len(self.sizes)), np.int32)
        actions[:, 0] = self.index(function_name)
        for name, value in arguments.items():
            argument = self.arguments[name]
            actions[:, argument.columns] = np.reshape(value, (-1, len(argument.sizes)))
        return actions

    def checked(self, actions: ArrayLike, count: int) -> Actions:
        """Returns `actions` as [count, column], or raises an error that names what is wrong."""
        return checked_rows(actions, count, self.sizes)

    def to_function_call(self, action: Actions) -> pysc2_actions.FunctionCall:
        """Returns PySC2's call for one row."""
        function = FUNCTIONS[self.functions[action[0]]]
        values = [action[self.arguments[arg.name].columns].tolist() for arg in function.args]
        return pysc2_actions.FunctionCall(function.id, values)

    def from_function_call(self, call: pysc2_actions.FunctionCall) -> Actions:
        """Returns the row for one of PySC2's calls."""
        function = FUNCTIONS[call.function]
        # PySC2 turns the names of enums into numbers, and a lone value into a list.
        checked = pysc2_actions.FunctionCall.init_with_validation(function.id, call.arguments)
        values = dict(zip((each.name for each in function.args), checked.arguments, strict=True))
        return np.asarray(self.rows(1, function.name, **values)[0])

    def points_of(self, action: Actions) -> dict[str, tuple[int, int]]:
        """Returns the pixels that an action names, by argument."""
        taken = [self.arguments[each.name] for each in FUNCTIONS[self.functions[action[0]]].args]
        return {
            name: (int(action[column]), int(action[column + 1]))
            for name, column, sizes in taken
            if len(sizes) == 2
        }
