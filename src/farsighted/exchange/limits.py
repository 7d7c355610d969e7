"""The largest tables that are read. They stand well above real use."""

from farsighted.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 20_000
MAX_TEXT_BYTES = 2 << 30  # CSV, JSON, and an Excel workbook once unzipped.
MAX_CELLS = 2_000_000_000  # Each number of a vector counts.


def check_shape(source: str, n_rows: int, n_columns: int, n_cells: int | None = None) -> None:
    """Refuse a table with too many rows, columns or cells."""
    for count, limit, unit in (
        (n_rows, MAX_ROWS, "rows"),
        (n_columns, MAX_COLUMNS, "columns"),
        (n_rows * n_columns if n_cells is None else n_cells, MAX_CELLS, "values"),
    ):
        if count > limit:
            raise InputError(
                f"{source} is over the limit of {limit:,} {unit}: "
                "split it, or save vectors as a .npy file"
            )


def check_bytes(source: str, n_bytes: int) -> None:
    """Refuse a table with too much text."""
    if n_bytes > MAX_TEXT_BYTES:
        raise InputError(
            f"{source} is over the limit of {MAX_TEXT_BYTES >> 30} GiB of text: "
            "split it, or save it as Parquet"
        )
