"""From HTML, Markdown or plain text to plain text."""

import html

import polars as pl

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


def plain_text(bodies: pl.Series) -> pl.Series:
    """Bodies without markup, mentions or marked quotes. A single word of code keeps backticks."""
    texts = (
        bodies.fill_null("")
        .str.replace_all(_NOT_ITS_WORDS, " ")
        .str.replace_all(_HIGHLIGHTED, "$1")
        .str.replace_all(r"<code>([a-z]+)</code>", "`$1`")
        .str.replace_all(_MARKUP, " ")
    )
    found = texts.str.extract_all(r"&#?[0-9A-Za-z]{1,31};").explode().drop_nulls().unique()
    entities = found.to_list()
    if not entities:
        return texts
    return texts.str.replace_many(entities, [html.unescape(entity) for entity in entities])
