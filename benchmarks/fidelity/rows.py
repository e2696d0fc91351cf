"""One line of the fidelity table."""

from collections.abc import Iterator
from typing import NamedTuple


class Row(NamedTuple):
    what: str
    real: str
    simulated: str
    allowed: str
    holds: bool
    fitted: bool = False  # A rule or constant was chosen to match it, so it is no test of them.


def fitted(*rows: Row) -> Iterator[Row]:
    return (row._replace(fitted=True) for row in rows)


def near(what: str, real: float, simulated: float, share: float, digits: int = 0) -> Row:
    holds = abs(simulated - real) <= share * real
    return Row(what, f"{real:.{digits}f}", f"{simulated:.{digits}f}", f"{share:.0%}", bool(holds))


def below(what: str, simulated: float, limit: float) -> Row:
    return Row(what, "0", f"{simulated:.3f}", f"under {limit:g}", bool(simulated < limit))
