"""The rows in which a game holds its scenario's triggers. docs/scenarios.md describes the keys."""


class Area:
    left: float
    right: float
    bottom: float
    top: float


class Filter:
    """A choice of units. The three masks have a bit for each owner, kind and label."""

    role: int
    owners: int
    kinds: int
    labels: int


class Place:
    form: int
    box: Area
    x: float  # The centre of a ring.
    y: float
    inner: float
    outer: float
    hole_x: float  # A disc that is left out.
    hole_y: float
    hole_radius: float
    point: int
    region: int  # The same for all copies of one region.


class Span:
    """Rows of another table."""

    first: int
    count: int


class Point:
    """A place that is drawn once, and then shared."""

    options: Span  # Of places.
    chosen: int
    x: float
    y: float


class Action:
    verb: int
    who: Filter
    amount: float  # Of score or life.
    choice: int  # An `Outcome`, a `Command`, or the point to draw.
    places: Span  # One for each unit; the last serves for the rest.
    from_agent: float  # How far a drawn place keeps from each side's units.
    from_enemy: float
    quarry: Filter
    # Of a spawn.
    kind: int
    owner: int
    label: int
    count: int
    offsets: Span  # Of places, taken in turn.
    in_line: bool
    selected: bool
    returning: bool
    persists: bool


class Trigger:
    event: int
    who: Filter
    target: Filter  # What has to be reached: these units, or if they have no owners,
    region: int  # this place.
    within: float
    after: int  # Loops.
    every: int
    times: int  # 0 for no limit.
    actions: Span
    fired: int
    armed: bool  # Some of `who` have been alive since it last fired.


class Happening:
    event: int
    slot: int  # NOBODY if the unit is gone.
    reached: int
    kind: int
    owner: int
    label: int
    x: float
    y: float
