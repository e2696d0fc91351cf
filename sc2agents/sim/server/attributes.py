"""Lets plain Python read a game as the engine's functions do, and so call the simpler of them."""

from typing import Any


class Attributes:
    """A record, or a table of them, with fields as attributes, and quicker than `np.recarray`."""

    _record: Any

    def __init__(self, record: Any) -> None:
        vars(self)["_record"] = record

    def __getitem__(self, key: Any) -> Any:
        value = self._record[key]
        return Attributes(value) if value.dtype.names else value

    __getattr__ = __getitem__

    def __setattr__(self, name: str, value: Any) -> None:
        self._record[name] = value
