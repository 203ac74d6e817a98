"""The errors that both twins raise for rows that they cannot build."""

from warploom.errors import InputError


def mixed_signs() -> InputError:
    """For ids that no one integer type holds."""
    return InputError(
        "One column has negative ids and the other has ids of 2^63 or more.",
        hint="No integer type holds both: give the ids as text, in a data frame.",
    )
