"""Whatever goes wrong becomes a message in the page, and the work goes on."""

import logging

from unknot.errors import InputError


def explained(error: Exception) -> InputError:
    if isinstance(error, InputError):
        return error
    if isinstance(error, MemoryError):
        return InputError("There is not enough memory for this. Use fewer variables or rows.")
    logging.getLogger(__name__).error("Unexpected fault", exc_info=error)
    return InputError("Unknot met a fault of its own here. Your choices are safe; try another.")
