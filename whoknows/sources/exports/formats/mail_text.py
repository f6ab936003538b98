"""What a mail's sender wrote, without what they quoted and without their signature."""

import re
from email.message import Message

import polars as pl

from whoknows.sources.exports.format import replaced

_WROTE = r"(?:wrote|writes|schrieb|écrit|escribi.|escreveu|scritto|schreef|skrev|napisał|写道)"
# "On Monday, Ann wrote:", which may have been wrapped.
_ATTRIBUTION = (
    r"^(?:(?:On|Am|Le|El|Em|Il|Op|Den) [^\n]*\d[^\n]*\n)?"
    rf"(?:[^\n>][^\n]*)?(?:{_WROTE}|\d\d:\d\d)[^\n]*:[ \t]*\n"
)
# Outlook and its like put the whole of the earlier mail below these lines, unmarked.
_EARLIER_MAIL = (
    r"^[ \t]*-{2,} ?(?i:original message|ursprüngliche nachricht|message d.origine|mensaje orig)"
    r"|^\*?(?:From|Von|De|Da|Van) ?:[^\n]*\n(?:[^\n]*\n){0,2}?"
    r"\*?(?:Sent|Date|Gesendet|Envoy.|Enviad[oa]|Inviato|Verzonden)[^\n:]{0,4}:"
)
_ENDINGS = (
    r"^-- ?\n|^-{10,} next part -{10,}|^_{20,}\n[^\n]*(?i:mailing list|list:)"
    r"|^Sent from my |^-{20,}\nTo unsubscribe"
)
_QUOTES = {
    r"(?s)<blockquote.*</blockquote>|<div [^>]*(?:gmail_quote|divRplyFwdMsg).*": "",
    rf"(?m)(?:{_EARLIER_MAIL})(?s:.*)": "",
    rf"(?m){_ATTRIBUTION}\s*>[^\n]*\n": "",
    r"(?m)^[ \t]*>[^\n]*\n?": "",
    # What is left of such lines stands above a quote with no marks, as Yahoo writes it.
    r"(\S)\s*\n[ \t?]*On [^\n]*\d[^\n]*\n?[^\n]*wrote:[ \t]*\n(?s:.*)": "${1}",
}
_SIGNATURES = {
    rf"(?m)(?:{_ENDINGS})(?s:.*)": "",
    r"\[\[alternative HTML version deleted\]\]": "",
    r"(?m)^An? .*was scrubbed\.\.\.\n((Name|Type|Size|Desc|URL): .*\n?)*": "",
}
_QUOTING = re.compile(rf"{_WROTE}[^\n]{{0,80}}:\s{{1,20}}>|{_EARLIER_MAIL}|<blockquote", re.M)


def body_of(mail: Message, encoding: str) -> str:
    """Its plain text, or else its HTML. Attachments are left alone."""
    inline = [part for part in mail.walk() if part.get_content_disposition() != "attachment"]
    for kind in ("text/plain", "text/html"):
        for part in inline:
            content = part.get_payload(decode=True) if part.get_content_type() == kind else None
            if isinstance(content, bytes) and content.strip():
                text = decoded(content, part.get_content_charset() or encoding)
                return re.sub(r"(?m)^>(>*From )", r"\1", text.replace("\r\n", "\n"))
    return ""


def decoded(content: bytes, charset: str) -> str:
    """One mail that lies about its encoding must not stop an archive of years."""
    try:
        return content.decode(charset, "replace").encode(errors="replace").decode()
    except (LookupError, ValueError):
        return content.decode(errors="replace")


def quotes(body: str) -> bool:
    """A `>` alone does not tell, as it is also the prompt of many programs."""
    return bool(_QUOTING.search(body))


def own_words(body: pl.Expr, is_reply: pl.Expr) -> pl.Expr:
    own = pl.when(is_reply).then(replaced(body + "\n", _QUOTES)).otherwise(body)
    return replaced(own, _SIGNATURES)
