"""What the server's parts share in reading requests and refusing them."""

MAX_SHOWN = 200  # Characters of a client's text in a message of ours.


class UnsupportedError(Exception):
    """A request that the simulator cannot serve. The message names what is unsupported."""


def text_of(field: str | bytes) -> str:
    """Protobuf hands over a string field that is not UTF-8 as bytes, and would not take it back."""
    return field if isinstance(field, str) else field.decode(errors="replace")
