"""Jira's "Export CSV": one row an issue, and one more `Comment` column for each comment."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import pairwise
from pathlib import PurePath

import polars as pl

from whoknows.errors import WhoknowsError, did_you_mean
from whoknows.settings.files import SourceSettings
from whoknows.sources.exports.format import Person, Post
from whoknows.sources.exports.formats import jira_common
from whoknows.sources.exports.rows import COMMENT, PRIVATE
from whoknows.sources.exports.tables.columns import SPELLINGS, key
from whoknows.sources.reading import TableReading
from whoknows.sources.tags import listed_tags, split_tags
from whoknows.sources.values import is_blank

Row = dict[str, list[str]]

# By the field of `source.columns` that renames them.
_ENGLISH = {
    "id": "Issue key, Work item key, Key",
    "title": "Summary",
    "body": "Description",
    "asker": "Reporter, Creator",
    "answerer": "Assignee",
    "created": "Created",
    "updated": "Updated",
    "answered": "Resolved",
    "status": "Status",
    "stage": "Status Category",
    "resolution": "Resolution",
    "answer": "Comment, Comments",
    "tags": "Components, Component/s",
    "labels": "Labels",  # these hold no spaces
    "category": "Project name, Project key",
    "project_type": "Project type",
    "hidden": "Security Level",
}
# Spanish, German, French and Portuguese. They change with Jira's version, so they are only advice.
_TRANSLATED = {
    "id": "Clave de incidencia, Vorgangsschlüssel, Clé de ticket, Chave da item, Chave do item",
    "title": "Resumen, Zusammenfassung, Résumé, Resumo",
    "body": "Descripción, Beschreibung, Description, Descrição",
    "asker": "Informador, Autor, Rapporteur, Relator",
    "answerer": "Persona asignada, Zugewiesene Person, Bearbeiter, Personne assignée, Responsable, "
    "Responsável",
    "created": "Creada, Creado, Erstellt, Création, Criado",
    "updated": "Actualizada, Aktualisiert, Mise à jour, Atualizado",
    "answered": "Resuelta, Resuelto, Erledigt, Résolu, Resolvido",
    "status": "Estado, État",
    "resolution": "Resolución, Lösung, Résolution, Resolução",
    "answer": "Comentario, Comentar, Kommentar, Commentaire, Comentário",
    "tags": "Componentes, Etiquetas, Komponenten, Stichwörter, Composants, Étiquettes, Categorias",
    "category": "Nombre del proyecto, Projektname, Nom du projet, Nome do projeto",
    "project_type": "Tipo de proyecto, Projekttyp, Type de projet, Tipo de projeto",
    "hidden": "Nivel de seguridad, Sicherheitsstufe, Niveau de sécurité, Nível de segurança",
}
_SAME_AS = {"thread": "id", "author": "asker"}
_NEEDED = ("id", "title", "created", "answerer", "answered")
_NO_IDS = (
    "Comments name their authors by account id, and no column ties those to names, so one person "
    "may count as two. Export the issues again with all fields."
)
_JIRA_TIME = re.compile(r"\d\d/[^\W\d]+\.?/\d\d \d")
_COMMENT = re.compile(r"([^;]*\d:\d\d[^;]*);([^;]*);(.*)", re.S)  # time;author;text


class JiraCsv(jira_common.Jira):
    name = "Jira (CSV)"
    filetype = "table"

    def __init__(self, settings: SourceSettings, site: str | None) -> None:
        super().__init__(settings, site)
        self._given = {
            _SAME_AS.get(field, field): [names] if isinstance(names, str) else list(names)
            for field, names in settings.columns.items()
        }
        self._columns: dict[str, list[str]] = {}  # of the file being read
        self._id_columns: dict[str, str] = {}  # for each column of people's names that has one
        self._ids: dict[str, set[str]] = {}  # for each name

    def recognises(self, file: PurePath, record: Row) -> bool:
        english, translated = _find(record, _ENGLISH), _find(record, _TRANSLATED)
        keys = [name for name, cells in record.items() if re.fullmatch(jira_common.KEY, cells[0])]
        is_english = bool(english["title"] and set(english["id"]) & set(keys))
        has_jira_times = any(_JIRA_TIME.match(cells[0]) for cells in record.values())
        names_a_title = not {*map(key, record)}.isdisjoint(SPELLINGS["title"])
        is_foreign = bool(translated["id"] or (keys and has_jira_times and not names_a_title))
        if not (is_english or is_foreign) or "commentauthor" in map(key, record):
            return False
        if not is_english and not self._given.keys() >= {"id", "title"}:
            raise _in_another_language(file, record, {**translated, "id": translated["id"] or keys})
        self._columns = {field: english[field] or translated.get(field, []) for field in english}
        self._columns |= {
            field: _named(record, field, names) for field, names in self._given.items()
        }
        self._id_columns = _id_columns(list(record))
        if not self._columns["created"]:  # such a table can be routed, but is no history
            return False
        self.tables.append(self._reading(file, record))
        return True

    def read(self, file: PurePath, record: Row) -> Iterator[Post | Person]:
        def cells(field: str) -> list[str]:
            found = (cell for name in self._columns[field] for cell in record[name])
            return [cell.strip() for cell in found if not is_blank(cell)]

        def cell(field: str) -> str | None:
            return next(iter(cells(field)), None)

        for name, ids in self._id_columns.items():  # watchers too, who may be a comment's author
            yield from filter(None, map(self._person, record[name], record[ids]))
        issue, assignee = cell("id"), self._person_in(record, "answerer")
        resolution = None if cell("resolution") == "Unresolved" else cell("resolution")
        yield Post(
            "question",
            issue,
            self._person_in(record, "asker"),
            cell("created"),
            cell("body"),
            updated=cell("updated"),
            title=cell("title"),
            tags=[
                *(tag for cell in cells("tags") for tag in listed_tags(cell)),
                *(tag for cell in cells("labels") for tag in split_tags([cell], ())),
            ],
            category=cell("category"),
            closed=bool(cell("stage") == "Done" or resolution or cell("answered")),
            status=cell("status"),
            resolution=resolution,
            resolvers=[assignee] if assignee else [],
            resolved=cell("answered"),
            left_out=PRIVATE if cell("hidden") else None,
        )
        for comment in cells("answer"):
            time, author, body = found.groups() if (found := _COMMENT.match(comment)) else ("",) * 3
            if cell("project_type") == "service_desk":
                self.notes[jira_common.UNMARKED_NOTES] = body = None
            yield Post("reply", issue, self._person("", author), time or None, body)

    def finish(self, posts: pl.DataFrame) -> pl.DataFrame:
        """One column, or one file, may give a person's name and id, and another just the name."""
        ids = {name: next(iter(ids)) for name, ids in self._ids.items() if len(ids) == 1}
        writers = posts.filter(trust=COMMENT, kind="answer")["author"].drop_nulls().unique()
        if not ids and any(map(jira_common.is_account_id, writers)):
            self.notes[_NO_IDS] = None
        return posts.with_columns(pl.col("author").replace(ids))

    def _person_in(self, record: Row, field: str) -> Person | None:
        people = (
            self._person(record[name][0], record[self._id_columns.get(name, name)][0])
            for name in self._columns[field]
        )
        return next(filter(None, people), None)

    def _person(self, name: str, id_: str) -> Person | None:
        name, id_ = name.strip(), id_.strip() or name.strip()
        if is_blank(id_) or id_ in ("Unassigned", "Anonymous"):
            return None
        if name and name != id_:
            self._ids.setdefault(name, set()).add(id_)
        login = None if jira_common.is_account_id(id_) or " " in id_ else id_
        shown = None if jira_common.is_account_id(name) else name or None
        url, is_bot = jira_common.profile(self.site, id_), jira_common.is_bot(name, id_)
        return Person(id_, shown, login, url, is_bot)

    def _reading(self, file: PurePath, record: Row) -> TableReading:
        columns = {
            "comments" if field == "answer" else field: [
                *names,
                *filter(None, map(self._id_columns.get, names * (field in ("asker", "answerer")))),
            ]
            for field, names in self._columns.items()
            if names
        }
        read = {name for names in columns.values() for name in names}
        unread = [name for name in record if name and name not in read]
        return TableReading(file.name, "one row a ticket", columns, unread)


@cache
def _keys(listed: str) -> list[str]:
    return [key(name) for name in listed.split(",")]


def _find(record: Row, names: dict[str, str]) -> dict[str, list[str]]:
    """The file's columns for each field, best first."""
    header = {key(name): name for name in reversed(record)}
    return {f: [header[k] for k in _keys(listed) if k in header] for f, listed in names.items()}


def _named(record: Row, field: str, names: Sequence[str]) -> list[str]:
    header = {key(name): name for name in reversed(record)}
    found = [header[key(name)] for name in names if name and key(name) in header]
    if all(names) and not found:
        raise WhoknowsError(
            f"The setting source.columns.{field} names the column {names[0]!r}, which no table "
            f"has. {did_you_mean(names[0], record)}"
        )
    return found


def _id_columns(header: list[str]) -> dict[str, str]:
    """`Assignee Id` goes with `Assignee`, and `ID de la persona asignada` follows its column."""
    by_key = {key(name): name for name in header}
    following = {
        name: after
        for name, after in pairwise(header)
        if re.search(r"(?i)\bid\b", after) and key(name)[:5] in key(after)
    }
    return following | {n: by_key[key(n) + "id"] for n in header if key(n) + "id" in by_key}


def _in_another_language(file: PurePath, record: Row, found: dict[str, list[str]]) -> WhoknowsError:
    known = {field: names for field, names in found.items() if names and field != "project_type"}
    pairs = (
        f"{field}={json.dumps(names if field == 'tags' else names[0], ensure_ascii=False)}"
        for field, names in ({field: ["NAME"] for field in _NEEDED} | known).items()
    )
    columns = ", ".join(list(record)[:30])
    fill_in = (
        f" For each NAME, give one of: {columns}. Name the column of comments as answer, and that "
        "of security levels as hidden."
    ) * (not known.keys() >= set(_NEEDED))
    setting = shlex.quote(f"source.columns={{{', '.join(pairs)}}}")
    return WhoknowsError(
        f"{file} is a Jira export whose header is not in English. Export it again with your "
        f"profile's language set to English, or check these names and add: --set {setting}{fill_in}"
    )


FORMAT = JiraCsv
