"""From HTML, Markdown or plain text to plain text."""

import html

import polars as pl

from whoknows.text.patterns import compiled, replace_in_column, replace_in_text

# Only real elements count as markup, so `vector<int>` survives in a body that is not HTML.
_ELEMENTS = (
    "a|abbr|article|aside|b|big|blockquote|body|br|center|code|dd|del|details|div|dl|dt|em|"
    "figcaption|figure|font|footer|h[1-6]|head|header|hr|html|i|iframe|img|ins|kbd|li|mark|meta|"
    "ol|p|path|pre|s|section|small|source|span|strike|strong|sub|summary|sup|svg|table|tbody|td|"
    "th|thead|tr|tt|u|ul|use|video"
)
_MARKUP = rf"(?is)<!--.*?-->|<style\b.*?</style>|</?(?:{_ELEMENTS})(?:[\s/][^<>]*)?>"
# A person's name, and another post's words as Discourse quotes them, say nothing of this one.
_NOT_ITS_WORDS = (
    r'<(?:a|span) class="(?:user-(?:group-)?)?mention[^<>]*>[^<]*</(?:a|span)>'
    r'|(?s:<aside class="quote.*?</aside>)'
)
# Highlighters wrap each part of `Nat.succ`, which must stay one term: Pygments, then the others.
_HIGHLIGHTED = r'<span class="(?:[a-z]{1,2}[0-9]?|err|(?:hljs-|pl-|token )[\w -]*)">([^<]*)</span>'
_REPLACEMENTS = (
    (_NOT_ITS_WORDS, " "),
    (_HIGHLIGHTED, "$1"),
    (r"<code>([a-z]+)</code>", "`$1`"),
    (_MARKUP, " "),
)
_ENTITY = r"&#?[0-9A-Za-z]{1,31};"


def plain_text(bodies: pl.Series) -> pl.Series:
    """Bodies without markup, mentions or marked quotes. A single word of code keeps backticks."""
    texts = replace_in_column(bodies.fill_null(""), _REPLACEMENTS)
    entities = texts.str.extract_all(_ENTITY).explode().drop_nulls().unique().to_list()
    if not entities:
        return texts
    return texts.str.replace_many(entities, [html.unescape(entity) for entity in entities])


def plain_text_of(body: str) -> str:
    """`plain_text` for one body."""
    text = replace_in_text(body, _REPLACEMENTS) if "<" in body else body
    return (
        compiled(_ENTITY).sub(lambda found: html.unescape(found[0]), text) if "&" in text else text
    )
