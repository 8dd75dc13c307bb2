"""Every exception that the package raises. No message may hold key material or plaintext."""

from __future__ import annotations

from collections.abc import Sequence

OUT_OF_MEMORY = "there is not enough memory for this batch: work in smaller ones"


class Error(Exception):
    """Base class of all ntru-accel errors."""


class InvalidInput(Error, ValueError):
    """An argument or a file is malformed. Nothing has reached a device."""


class Unsupported(Error):
    """The request is well formed, but this target or overlay cannot run it."""


class MissingTool(Error):
    """A compiler, simulator or library is not installed. The message says how to get it."""


class BuildError(Error):
    """A tool failed while building or measuring an overlay."""


class DeviceError(Error):
    """A device failed, missed its deadline or answered with an error status."""


class RandomnessError(Error):
    """A source of random bytes ran dry, is stuck or needs a new seed."""


class OutdatedWarning(UserWarning):
    """A sweep has set stored points aside."""


class DecryptionFailed(Error):
    """Ciphertexts were rejected. Nothing tells which check failed.

    `positions` are their places in the batch. `messages` is the whole batch, with None at those
    places; it stays out of the exception's text and repr.
    """

    def __init__(self, text: str, messages: Sequence[bytes | None] = ()) -> None:
        super().__init__(text)
        self.messages = list(messages)
        self.positions = [i for i, message in enumerate(messages) if message is None]
