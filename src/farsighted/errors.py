"""Expected failures. Each message is one line that gives the cause and the remedy."""


class FarsightedError(Exception):
    """Base of every failure that the user can put right."""


class InputError(FarsightedError, ValueError):
    """An argument, array or file that cannot be used as given."""


class BudgetError(InputError):
    """A budget that cannot be read, or that buys nothing."""


class UnreadableError(InputError):
    """A media file that cannot be decoded. The message is the reason, without the path."""


class ProjectError(FarsightedError):
    """A project that cannot be opened or written."""


class DamagedError(FarsightedError):
    """Saved arrays that are missing or fail their checksum."""


class MissingExtraError(FarsightedError):
    """An optional dependency that is not installed."""

    def __init__(self, job: str, extra: str, other_way: str = "") -> None:
        super().__init__(job, extra, other_way)

    def __str__(self) -> str:
        job, extra, other_way = self.args
        return (
            f"{job} needs the '{extra}' extra: "
            f"run pip install '.[{extra}]' in farsighted's source folder{other_way}"
        )
