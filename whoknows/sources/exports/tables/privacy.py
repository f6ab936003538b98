"""Which rows of a table are not for everyone to read. Any one column that says so decides."""

from collections.abc import Collection

import polars as pl

from whoknows.sources import values
from whoknows.sources.exports.rows import PRIVATE
from whoknows.sources.exports.tables.columns import Columns
from whoknows.sources.posts import DELETED

_PUBLIC = (
    "^(public|everyone|everybody|all|all users|anyone|open|visible|published|external|normal)$"
)
_YES = (
    r"^(true|t|yes|y|on|x|checked|ja|wahr|oui|vrai|s[iíì]|sim|verdadero|vero|waar|да|1([.,]0+)?)$"
)
_GONE = r"^(deleted|removed|trash(ed)?|spam|hidden|draft|auto.draft|unpublished|unapproved)$"
_WITHHELD = (
    r"^(private|internal|confidential|restricted|secret|whisper|staff.only|note|dm|im|mpim"
    r"|(private|internal|staff|direct)[ _-]?(note|comment|message|reply|channel)|work.?notes?)$"
)


def privacy(keys: Collection[str], columns: Columns, status: pl.Expr) -> dict[str, pl.Expr]:
    """Why each row is `left_out`, if it is, and whether it is `marked_public`."""

    def cells(field: str) -> list[pl.Expr]:
        return [values.cell(pl.col(k)).str.to_lowercase() for k in columns.present(field, keys)]

    states = [status.str.to_lowercase(), *cells("status"), *cells("kind"), *cells("channel_kind")]
    gone = [*map(values.flag, cells("deleted")), *(s.str.contains(_GONE) for s in states)]
    is_public = [cell.str.contains(f"{_PUBLIC}|{_YES}") for cell in cells("public")]
    withheld = [
        *(values.flag(cell) & ~cell.str.contains(_PUBLIC) for cell in cells("hidden")),
        *(~said for said in is_public),
        *(state.str.contains(_WITHHELD) for state in states),
    ]
    reason = pl.when(pl.any_horizontal(withheld)).then(pl.lit(PRIVATE))
    marked = (
        pl.any_horizontal(is_public).fill_null(False) if is_public else pl.lit(None, pl.Boolean)
    )
    return {
        "left_out": reason.when(pl.any_horizontal(gone)).then(pl.lit(DELETED)),
        "marked_public": marked,
    }
