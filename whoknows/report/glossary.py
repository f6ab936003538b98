"""What each model is, for a reader who knows none of them."""

OURS = "router"

MEANINGS = {
    OURS: "whoknows itself, which weighs what each person knows and whether they are around",
    "recent-in-tag": "whoever answered most under the same tags lately",
    "recent": "whoever answered most lately",
    "most-answers": "whoever has answered most of all",
    "tuef": "our version of TUEF, a published expert finder of 2024 that learns to rank the "
    "answerers of like questions",
    "iglms": "Xie et al.’s method: one regression for everyone, in which people with like profiles "
    "get like expertise, refitted after guessing (imputing) answers that are missing",
    "glms": "IGLMS without the imputation, which is not counted as its rival",
    "reglms": "a ridge regression for each person alone",
    "lr": "a logistic regression for each person alone",
    "lda": "whoever has answered on the same topics",
    "ql": "whoever has answered questions with the same words (query likelihood)",
    "rm": "the relevance model: query likelihood, after related words are added to the question",
    "cbdm": "the cluster model: query likelihood, with each person’s words filled in from those of "
    "similar people",
    "bm25": "the usual search-engine score, over the questions that each person answered",
    "pagerank": "standing in the graph of who answered, or outscored, whom",
    "hits": "authority in that same graph",
}


def label_of(name: str) -> str:
    """A model's name in a figure or a table."""
    return f"whoknows ({name})" if name == OURS else name
