"""Every exception that the package raises. No message may hold key material or plaintext."""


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
