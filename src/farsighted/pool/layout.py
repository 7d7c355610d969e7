"""What the pool's items look like, so that new ones can be checked against them."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from farsighted.errors import InputError
from farsighted.pool.views import LONE, PartialView, Views, as_views, check_views, present
from farsighted.vectors import is_sparse


def check_items(items: Any, has_own_kernel: bool) -> Any:
    """Matrices as `check_views` gives them; with a kernel, anything else as a list."""
    if not has_own_kernel:
        return check_views(items)
    if isinstance(items, Mapping | Views) or is_sparse(items):
        raise InputError("a kernel takes one dense matrix or a list: leave it out to use views")
    return check_views(items) if getattr(items, "ndim", 0) == 2 else list(items)


@dataclass(frozen=True)
class Layout:
    """Each view's width (None for a list of items) and column names, where it came with any."""

    widths: dict[str, int | None]
    columns: dict[str, tuple[str, ...]]
    sparse: tuple[str, ...]
    optional: tuple[str, ...]  # Those that some of the pool's rows lack.
    plain: bool  # Whether the pool is one dense matrix or list, rather than `Views`.

    @classmethod
    def of(cls, given: Any, checked: Any) -> Self:
        views = as_views(checked)
        return cls(
            {v: None if isinstance(view, list) else view.shape[1] for v, view in views.items()},
            {v: names for v, view in _by_name(given, LONE).items() if (names := _columns(view))},
            tuple(v for v, view in views.items() if is_sparse(getattr(view, "vectors", view))),
            tuple(v for v, view in views.items() if not present(view).all()),
            not isinstance(checked, Views),
        )

    def check(self, items: Any) -> Any:
        """New items in the pool's own form, or an error that says how they differ."""
        if None in self.widths.values():
            return check_items(items, has_own_kernel=True)
        needed = [name for name in self.widths if name not in self.optional]
        if len(needed) > 1 and not isinstance(items, Mapping | Views):
            raise InputError(f"X must be a dict with the views {', '.join(needed)}")
        given = _by_name(items, needed[0])
        if not set(needed) <= set(given) <= set(self.widths):
            raise InputError(
                f"X has the views {', '.join(map(str, given))}, "
                f"but {', '.join(self.widths)} are expected"
            )
        for name, view in given.items():
            self._check_columns(name, _columns(view))
        checked = check_views(given if isinstance(items, Mapping | Views) else items)
        parts = _by_name(checked, LONE).values()
        views = {name: self._conformed(name, view) for name, view in zip(given, parts, strict=True)}
        if self.plain:
            return views[LONE]
        absent = np.full(len(checked), -1)
        for name in self.optional:
            if name not in views:
                empty = np.empty((0, self.widths[name] or 0), np.float32)
                views[name] = PartialView(self._conformed(name, empty), absent)
        return Views(views)

    def _check_columns(self, name: str, found: tuple[str, ...]) -> None:
        expected = self.columns.get(name, ())
        if not found or not expected or found == expected:
            return
        missing, extra = Counter(expected) - Counter(found), Counter(found) - Counter(expected)
        faults = [f"{what} {list(names)[:5]}" for what, names in
                  (("lacks", missing), ("has the unknown", extra)) if names]  # fmt: skip
        raise InputError(
            f"X {' and '.join(faults) or 'has its columns in another order'}: give the columns "
            f"that the pool had, in its order ({', '.join(expected[:8])}"
            f"{', ...' * (len(expected) > 8)})"
        )

    def _conformed(self, name: str, view: Any) -> Any:
        if isinstance(view, PartialView):
            if name not in self.optional and not present(view).all():
                raise InputError(f"view {name!r} needs a vector for every row")
            return PartialView(self._conformed(name, view.vectors), view.row_of)
        if view.shape[1] != self.widths[name]:
            title = name if name == LONE else f"view {name!r}"
            raise InputError(
                f"{title} has {view.shape[1]} features a row, but {self.widths[name]} are expected"
            )
        if is_sparse(view) == (name in self.sparse):
            return view
        from scipy.sparse import csr_array

        return view.toarray() if is_sparse(view) else csr_array(view, dtype=np.float64)


def _by_name(items: Any, lone: str) -> Mapping[str, Any]:
    if isinstance(items, Views):
        return items.views
    return items if isinstance(items, Mapping) else {lone: items}


def _columns(view: Any) -> tuple[str, ...]:
    """A frame's column names. Mere positions, which pandas makes up, are not names."""
    names = list(getattr(view, "column_names", getattr(view, "columns", ())))
    return () if names == list(range(len(names))) else tuple(map(str, names))
