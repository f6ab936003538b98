"""A post as Discourse and GitHub render it."""

import html
import re

from markdown_it import MarkdownIt

render = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render


def shown(rendered):
    return html.unescape(re.sub(r"<[^<>]*>", "", rendered))


def mentions(rendered):
    """Both look for these after rendering, so neither a backslash nor an entity stops one."""
    return re.findall(r"(?<!\w)@([\w/-]+)", shown(rendered))
