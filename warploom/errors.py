"""The failures that users are told about in words. Any other exception is a bug."""

from warploom.visible import visible


class WarploomError(Exception):
    """Something went wrong that the user can mend; `hint` says how."""

    exit_status = 1

    def __init__(self, message: str, hint: str = "") -> None:
        super().__init__(message, hint)  # both in args, so that the error survives a worker's reply
        self.message = message
        self.hint = hint

    def __str__(self) -> str:
        return visible(f"{self.message} {self.hint}".rstrip())


class InputError(WarploomError, ValueError):
    """A file, array or option is wrong. Trying again cannot help."""

    exit_status = 2


class ContentError(InputError):
    """What a file holds is wrong. The message may quote it, but `place` is only where it is."""

    def __init__(self, message: str, hint: str = "", place: str = "") -> None:
        super().__init__(message, hint)
        self.place = place


class DeviceError(WarploomError):
    """The device that was asked for cannot be used."""


class StoreError(WarploomError):
    """The store is damaged, full or out of reach."""


class GateError(WarploomError):
    """A version was committed but failed a quality gate."""

    exit_status = 3
