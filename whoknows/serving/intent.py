"""What a post is for, told from its wording.

A post is taken for a question, and a reply for an answer, unless its words say otherwise. So in
a language that these cues do not cover, no question is lost.
"""

from collections.abc import Sequence

import polars as pl

from whoknows.text.markup import plain_text

OPENING = 600  # characters. People say first why they write,
ENDING = 300  # and last what they want.
LONGEST_ECHO = 300  # characters


def _any_of(*phrases: str) -> str:
    # Word boundaries in ASCII are several times faster.
    return rf"(?-u:\b)(?:{'|'.join(phrases)})(?-u:\b)"


_I = "(?:i|we)(?:'?ve|'?m|'re|'d| have| am| are)?(?: just| recently| finally| now| also| been)*"
_GLAD = "pleased|happy|proud|excited|glad|delighted"
_WORK = (
    "(?:game|project|demo|tool|library|engine|app|plugin|add-?on|extension|module|example|sample"
    "|port|editor|component|class|shader|video|tutorial|work|implementation|version|package"
    "|script|prototype|release|experiment|tip|trick|snippet|feature|entry|paper|course)s?"
)

# Each cue counts once: its weight, and its pattern. They are for a text in lower case.
Cues = Sequence[tuple[int, str]]
_TITLE_CUES: Cues = (
    (
        5,
        _any_of(
            "announc(?:ing|ements?)|introducing|webinars?|showcase|newsletter|changelog|hiring",
            "hangouts?|meetups?|hackathon|symposium|office hours?|release notes|save the date",
            "(?:weekly|monthly|annual|community|preparation|next|developers?) meetings?",
            "call for (?:papers|abstracts|proposals|participation|speakers|volunteers)",
            "(?:jobs?|research|phd|postdoc|engineer|developer|open) (?:openings?|positions?)",
            "postdoc(?:toral)?|vacanc(?:y|ies)|job (?:offer|opportunity|posting)|internships?",
            "(?:forum|site|server|scheduled|planned) (?:maintenance|downtime|outage|rules)",
            "(?:now|is|are) (?:available|live)|now (?:supports|supported|open)|released",
            "welcome to|happy new|fyi|devlog|wip",
        )
        + r"|\[(?:ann|news|job|(?:un)?paid|release|tutorial|psa|wanted|contract)\]"
        + rf"|^new [\w -]{{0,30}}{_WORK} ?[:!-]|\d ?% off",
    ),
    (
        3,
        _any_of(
            r"workshops?|\w*conferences?|positions? at|town hall|highlights|freelance|course",
            r"meeting|congress|school|jam|survey|maintenance|downtime",
            "release of|demo|tutorials?|free|open.?sourced?|opportunit(?:y|ies)|funding|prototype",
        )
        + r"|^(?:new|my|a|an|yet another|simple|improved) |:[a-z_]+:",
    ),
    (1, _any_of("games?|projects?|examples?|port|helpers?|exporter|wrapper|screenshots|tips?")),
    (-5, r"\?|^(?:how|why|what|where|which|is|are|can|does|do|should|any)(?:one|body)? "),
    (
        -3,
        _any_of(
            r"help|how|problems?|issues?|\w*errors?|questions?|bugs?|crash\w*|fail\w*|unable|no",
            r"can ?not|\w+n't|not|wrong|missing|broken|trouble|need\w*|solved|request|strange",
            "weird|when|after|slow|lag|should|incorrect|stopped|stuck|option to",
        ),
    ),
)
_OPENING_CUES: Cues = (
    (
        5,
        _any_of(
            f"(?:{_GLAD}|like|want(?:ed)?) to (?:announced?|share)",
            f"(?:{_GLAD}) to (?:present|introduce|show|invite)",
            "(?:like|want(?:ed)?) to (?:show|present|introduce) (?:you|off|my|some of my)",
            "thought (?:maybe )?(?:i'd|i would|i might|i should|i could|to) (?:share|post|show)",
            "(?:i'm|i am|just) (?:sharing|releasing)|decided to (?:share|release)|announcements?",
            "(?:anyone|everyone|all) (?:is|are) welcome|join us|you are invited|we invite",
            "we(?:'re| are) (?:hiring|recruiting|organi[sz]ing|hosting|offering)|to hire",
            "is recruiting",
            "will (?:take place|be held|be (?:down|offline|unavailable|hosting|having))",
            "register (?:now|today|here)|sign up (?:now|today|here)|limited time|buy now",
        ),
    ),
    (
        2,
        _any_of(
            f"{_I} (?:made|wrote|written|ported|released|published|uploaded|put together)",
            f"{_I} (?:worked on|finished|implemented|developed|decided|added)",
        ),
    ),
    (
        2,
        _any_of(
            "(?:here(?:'?s| is| are)|this is) (?:an?|my|our|some|the|code for) "
            rf"(?:[\w-]+ ){{0,3}}{_WORK}",
            rf"{_I} (?:working on|building|making) (?:an?|my|this) (?:[\w-]+ ){{0,2}}game",
            rf"(?:my|our) (?:first|second|new|latest|little|small) (?:[\w-]+ ){{0,2}}{_WORK}",
            rf"(?:a|another|just) (?:new|little|small|quick|free) (?:[\w-]+ ){{0,2}}{_WORK}",
            "(?:is|are) now|(?:has|have) been (?:added|released|updated)|new features?",
            "now (?:supports|has|includes)|you can|allows you|lets you|fyi|reminder",
        ),
    ),
    (
        -3,
        _any_of(
            r"(?:i'?m|i am|i was|we are|we're|been) (?:\w+ )?(?:trying|having|getting|struggling)",
            "(?:i|we) (?:need|want|would like|tried|try|get|got|noticed|wonder|wish|suggest|see)",
            "i'?d like|in order to",
            "i(?:'?m| am) (?:new|stuck|unable|looking|seeing|using|confused)|wondering",
            "i can(?:'?t|not| not)|newbie|noob|i think|help with|(?:expected|actual) behaviou?r",
            "(?:when|if) i",
            "(?:would|might) be (?:nice|great|good|better|useful|helpful)|operating system",
        ),
    ),
    (
        -1,
        _any_of(
            r"problems?|issues?|errors?|crash\w*|fail\w*|wrong|bug|questions?|however|unable",
            r"does ?n'?o?t|isn't|not working|seems?|appears|weird|strange|why|how to|doubt",
        ),
    ),
)
_CUES: Cues = (
    (
        4,
        _any_of(
            "enjoy|check (?:it|this|them) out|feel free|have fun|stay tuned|for (?:those|anyone)",
            r"(?:feedback|comments|suggestions|contributions)(?: \w+){0,3} welcomed?",
            r"hope (?:you|it|this|someone|somebody)(?: \w+){0,3} (?:like|enjoy|useful|helps?)",
            "(?:might|may|could|will) (?:be|find (?:it|this)) (?:useful|helpful) (?:to|for)",
            "(?:someone|anyone|somebody|anybody|you)(?: is| are|'s|'re)? (?:interested|finds)",
            "work in progress|deadline|registration is|apply (?:now|here|by)|mit licen[sc]e",
            "what you (?:guys )?think|open.?sourced|source code is",
        ),
    ),
    (
        3,
        r"youtu\.?be|vimeo\.com|itch\.io|play\.google|steampowered|apps\.apple|kickstarter"
        r"|eventbrite|zoom\.us|gist\.github|contribute to \S+ development"
        r"|(?:github\.com|gitlab\.com|bitbucket\.org)/[\w.-]+/[\w.-]+(?:[\s)\"]|$)",
    ),
    (1, r"dropbox\.com|pastebin|drive\.google|" + _any_of("repo|repository|download link")),
    (-3, r"\?(?:[\s)]|$)"),
    (
        -3,
        _any_of(
            "how (?:do|can|would|should|could) (?:i|we|you|one)|(?:is|are) there|is it possible",
            "(?:does|do|can|could|has) (?:anyone|anybody|someone|somebody)|(?:am|can|should) i",
            "any (?:ideas?|help|advice|hints?|tips|pointers|clues?)|please help|help me",
            "in advance|(?:can|could) you|guidance|(?:best|right|correct) way|to know",
        ),
    ),
    (-1, _any_of("thanks|thank you")),
)
_SENTENCES = 100  # characters. A text of this length has had room to ask, so it weighs 1 itself.
_ENGLISH = "(?:^| )(?:the|and|this|with|you|that|from|have|some|here|it's|i'm|i've) "
_FOUR_WORDS = r"(?:\p{L}+,? ){3}\p{L}|[\p{Han}\p{Thai}]"

_ECHO = (
    _any_of(
        "same (?:exact )?(?:problem|issue|question|error|thing|here|for me)|me too|me as well",
        "similar (?:problem|issue|question|error)|(?:having|have|facing|seeing) this (?:\\w+ )?too",
        "also (?:having|have|facing|getting|seeing) this|also (?:interested|like to know)",
        "any (?:updates?|news|progress|luck|solutions?)|bump(?:ing)?",
        "(?:did|have) you (?:ever )?(?:find|found|solved?|figured?|fix(?:ed)?|resolved?)",
        "gleiche[sn]? problem|selbe[sn]? problem|même (?:problème|souci)",
        "(?:mismo|mesmo|stesso) problema|zelfde probleem",
    )
    + r"|^\W*(?:\+1|up|anyone|following|subscribing)\W*$|^\+1|та же проблема|同问|同問"
)
_ADVICE = _any_of(
    "try|use|using|should|need to|have to|you can|because|caused|due to|workaround|instead|see",
    "(?:i|we) (?:fixed|solved|found)|(?:is|was|been|be) fixed|fixed (?:it|by|in)|solved (?:it|by)",
    r"had (?:the|a|this) [\w ]+ (?:when|until)|addressed|raised",
    "helped|worked|works|turn(?:s|ed) out|(?:solution|fix) (?:is|was)|https?|here is|here's",
)
_SOLVED = (
    _any_of(
        "never ?mind|(?:i|we)(?:'ve| have)? (?:just |finally )?(?:solved|fixed|resolved|figured)",
        "(?:problem|issue)(?: is| was)?(?: now)? (?:solved|fixed|resolved|gone)",
        "(?:that|it|this) (?:worked|solved|fixed|did the trick|did it)|got it (?:working|to work)",
        "work(?:s|ed|ing) (?:now|perfectly|great|like a charm)",
        "found (?:the|a) (?:solution|answer|fix)",
        "(?:exactly|just) what i (?:needed|wanted|was looking for)|answers my question",
    )
    + r"|^\W*solved"
)
_NOT_SOLVED = r"\?|" + _any_of("but|still|however|except|unfortunately|not|\\w+n't")


def readable(bodies: pl.Series) -> pl.Series:
    """Plain text on one line, without blocks of code or logs."""
    prose = bodies.str.replace_all(r"(?s)<pre[ >].*?</pre>|```.*?```", " ")
    return plain_text(prose).str.replace_all(r"\s\s+|[^\S ]", " ").str.strip_chars()


def telling(titles: pl.Series, texts: pl.Series) -> pl.Series:
    """How far each thread's first post tells, shows or advertises. Below 0, it asks for help.

    It is null for a post whose language the cues do not cover.
    """
    title, text = pl.col("title"), pl.col("text")
    opening = text.str.head(OPENING)
    ends = opening + " " + text.str.slice(OPENING).str.tail(ENDING)
    posts = pl.DataFrame({"title": titles, "text": texts}).select(
        title=_lower(title), opening=_lower(opening), ends=_lower(ends)
    )
    weights = [
        weight * pl.col(column).str.contains(pattern).cast(pl.Int8)
        for column, cues in zip(posts.columns, (_TITLE_CUES, _OPENING_CUES, _CUES), strict=True)
        for weight, pattern in cues
    ]
    opening = pl.col("opening")
    is_prose = opening.str.len_chars() >= _SENTENCES
    weight = pl.sum_horizontal(is_prose, *weights).cast(pl.Int8)
    # In another language we would see the link to a video, and miss the call for help.
    is_link = opening.str.contains("/", literal=True) & ~opening.str.contains(_FOUR_WORDS)
    is_understood = opening.str.contains(_ENGLISH) | is_link | (weights[0] > 0)
    return posts.select(pl.when(is_understood).then(weight)).to_series()


def is_echo(texts: pl.Series) -> pl.Series:
    """Whether a reply only repeats the question, or asks for news of it."""
    text = _lower(pl.first().str.head(LONGEST_ECHO + 1))
    is_short = text.str.len_chars() <= LONGEST_ECHO
    echoes = is_short & text.str.contains(_ECHO) & ~text.str.contains(_ADVICE)
    return texts.to_frame().select(echoes).to_series()


def says_solved(texts: pl.Series) -> pl.Series:
    """Whether a follow-up says, with no reservation, that the problem is gone."""
    text = _lower(pl.first().str.head(OPENING))
    solved = text.str.contains(_SOLVED) & ~text.str.contains(_NOT_SOLVED)
    return texts.to_frame().select(solved).to_series()


def _lower(text: pl.Expr) -> pl.Expr:
    return text.str.to_lowercase().str.replace_all("’", "'", literal=True)
