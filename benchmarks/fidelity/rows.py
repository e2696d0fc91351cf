"""One line of the fidelity table."""

from typing import NamedTuple


class Row(NamedTuple):
    what: str
    real: str
    simulated: str
    allowed: str
    holds: bool


def near(what: str, real: float, simulated: float, share: float, digits: int = 0) -> Row:
    holds = abs(simulated - real) <= share * real
    return Row(what, f"{real:.{digits}f}", f"{simulated:.{digits}f}", f"{share:.0%}", bool(holds))


def below(what: str, simulated: float, limit: float) -> Row:
    return Row(what, "0", f"{simulated:.3f}", f"under {limit:g}", bool(simulated < limit))
