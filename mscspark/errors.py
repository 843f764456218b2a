"""The exceptions that reach users. Each message is one line that names the bad value and the cause."""


class MscsparkError(Exception):
    """A failure that is neither the user's usage nor one bad input file."""

    exit_code = 1


class UsageError(MscsparkError, ValueError):
    """Bad arguments or settings: nothing was done."""

    exit_code = 2


class BundleError(UsageError):
    """A model bundle is missing, damaged or from a later release."""


class InputError(UsageError):
    """A file or record cannot be read. Corpus readers turn this into a row of `skipped`."""

    def __init__(self, path: str, reason: str, record: int | None = None) -> None:
        super().__init__(path, reason, record)
        self.path, self.reason, self.record = path, reason, record

    def __str__(self) -> str:
        place = self.path if self.record is None else f"{self.path}, line {self.record}"
        return f"{place}: {self.reason}"


def printable(text: object) -> str:
    """Corpus text on one line, without the control characters that a terminal would obey."""
    return "".join(c if c.isprintable() else " " for c in str(text))


EXIT_SKIPPED = 3
"""The exit code of a run that finished with some input in `skipped`."""
