"""Files of any type, gathered into tables."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import chain, islice
from pathlib import PurePath

from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.bodies import Bodies
from whoknows.sources.exports.filetypes.json_values import Record
from whoknows.sources.exports.filetypes.opening import Document
from whoknows.sources.exports.filetypes.parquet import ParquetFile
from whoknows.sources.exports.format import TableFormat
from whoknows.sources.exports.tables.columns import PRIVACY_FIELDS, Columns, key
from whoknows.sources.exports.tables.nesting import UnreadReplies, as_text, flat_rows
from whoknows.sources.exports.tables.roles import role_of
from whoknows.sources.exports.tables.table import Table
from whoknows.sources.names import file_format
from whoknows.sources.skipped import Skipped

DATA_EXPLORER_LIMIT = 50_000


class Tables:
    """Files with the same columns, and the same role by their names, are parts of one table."""

    def __init__(
        self,
        settings: SourceSettings,
        formats: Sequence[TableFormat],
        bodies: Bodies,
        skipped: Skipped,
    ) -> None:
        self.settings = settings
        self.columns = Columns(settings)
        self.notes: list[str] = []
        self._of_products = [Columns(settings, product) for product in formats]
        self._known = self.columns.known.union(*(columns.known for columns in self._of_products))
        self._bodies = bodies
        self._skipped = skipped
        self._tables: dict[tuple[object, ...], Table] = {}

    def __iter__(self) -> Iterator[Table]:
        return iter(self._tables.values())

    def clear(self) -> None:
        self._tables.clear()

    def count_known(self, names: Sequence[str]) -> int:
        return len(self._known.intersection(map(key, names)))

    def read(self, document: Document) -> None:
        if document.filetype == "json":
            self._read_json(document)
        else:
            self._read_rows(document)

    def read_parquet(self, file: ParquetFile) -> None:
        self._table(file.name, role_of(file.name), file.header).add_parquet(file)

    def _table(
        self, file: str, role: str | None, header: Sequence[str], likeness: object = None
    ) -> Table:
        keys = set(map(key, header))
        columns = next((c for c in self._of_products if c.is_product_of(keys)), self.columns)
        group = (role, columns, likeness or frozenset(keys))
        table = self._tables.setdefault(group, Table(file, role, columns, self._bodies))
        table.files[file] = None
        table.add_columns(header)
        return table

    def _read_rows(self, document: Document) -> None:
        """Where a name repeats the first counts, but all count for tags and for privacy."""
        table = self._table(document.name, role_of(document.name), document.header)
        if not self.count_known(document.header):
            return
        keys = [key(name) for name in document.header]
        repeated = {k for k, count in Counter(keys).items() if count > 1}
        joined = {k for f in ("tags", *PRIVACY_FIELDS) for k in table.columns.present(f, repeated)}
        first = {k: keys.index(k) for k in keys if table.needs(k)}
        table.repeated |= repeated
        size = table.size
        for place, cells in document.records:
            record: dict[str, str | None] = {
                k: cells[n] for k, n in first.items() if n < len(cells)
            }
            for column in joined:
                filled = (c for k, c in zip(keys, cells, strict=False) if k == column and c)
                record[column] = "|".join(dict.fromkeys(filled))
            table.add_record(place, record)
        if table.size - size == DATA_EXPLORER_LIMIT:
            self.notes.append(
                f"{PurePath(document.name).name} has exactly {DATA_EXPLORER_LIMIT:,} rows, where "
                "Data Explorer cuts a result off, so rows are probably missing. Export it in "
                "parts, into one folder."
            )

    def _read_json(self, document: Document) -> None:
        head = list(islice(document.records, 2))
        is_alone = file_format(document.name) == "json" and len(head) == 1
        is_alone = is_alone and ", item " not in head[0][0]
        tables: dict[str, Table] = {}
        for place, value in chain(head, document.records):
            for part, record, names in flat_rows(value, self.columns, place):
                if not record:
                    self._skipped.add("empty row" if record == {} else "not a JSON object", place)
                    continue
                if part not in tables:
                    tables[part] = self._json_table(document.name, part, record, names, is_alone)
                table = tables[part]
                if not record.keys() <= table.header.keys():
                    table.add_columns([*names, *record])
                table.reply_like.update(k for k, v in record.items() if v is UnreadReplies)
                table.add_record(
                    place, {k: as_text(v) for k, v in record.items() if table.needs(k)}
                )

    def _json_table(
        self, file: str, part: str, first: Record, names: Collection[str], is_alone: bool
    ) -> Table:
        """A file with one post is often named after it, so only its folder says what it holds."""
        is_nested = part.startswith("/")
        named = str(PurePath(file).with_name("0")) if is_alone and not part else file
        role = role_of(part) or role_of(named)
        if is_nested and role not in ("answers", "posts"):
            role = "comments"
        # Objects leave out the keys they have no value for, so parts are alike by their main ones.
        main = [self.columns.present(field, first)[:1] for field in ("id", "thread", "title")]
        table = self._table(file, role, [*names, *first], (part, *map(tuple, main)))
        if part and len(table.files) == 1:
            table.name, table.is_nested = f"{file} ({part.strip('/')})", is_nested
        return table
