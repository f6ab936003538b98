from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse

from whoknows.errors import TooLittleHistory
from whoknows.settings.text import TextSettings, TfidfSettings
from whoknows.text.counts import Counts
from whoknows.text.markup import plain_text_of
from whoknows.text.tfidf import fit_vocabulary, tfidf
from whoknows.text.words import Tokeniser, tokenise

ENGLISH = Tokeniser.of(TextSettings())


def as_counter(counts, row=0):
    numbers = counts.matrix.toarray()[row]
    return +Counter(dict(zip(counts.terms, numbers, strict=True)))


def terms(text, tokeniser=ENGLISH):
    return set(as_counter(tokeniser.count(pl.Series([text]), markup=True)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("<p>The <b>running</b> dogs</p><!-- hidden -->", {"run", "dog"}),
        ("C++, C# or C on .NET?", {"c++", "c#", "c", "dotnet"}),
        ("node.js max_size", {"node.js", "node", "js", "max_size", "max", "size"}),
        (r"$\frac{\hbar}{2} \psi$", {r"\hbar", r"\psi"}),
        ("while <code>while</code> `docker`", {"`while`", "docker"}),
        ("vector<int> caf&eacute; &lt;div&gt;", {"vector", "int", "café", "div"}),
        ('<a href="https://a.example/b">link</a> https://c.example/d 42', {"link"}),
        ("如何安装docker", {"如何", "何安", "安装", "docker"}),
        ("हिन्दी Ελλάδα ＡＢＣ", {"हिन्दी", "ελλάδα", "abc"}),
        ("", set()),
    ],
)
def test_text_keeps_its_meaning(text, expected):
    assert terms(text) == expected


def test_the_language_sets_stop_words_and_stems():
    assert terms("i gatti e il gatto", Tokeniser.of(TextSettings(language="Italian"))) == {"gatt"}
    assert terms("the cats", Tokeniser.of(TextSettings(language="none"))) == {"the", "cats"}


@given(st.lists(st.text("ab c+#.-_\\`<>&;p/é安1", max_size=30), min_size=2, max_size=6))
def test_a_text_is_counted_the_same_in_any_batch_or_shard(texts):
    alone = [ENGLISH.count(pl.Series([text]), markup=True) for text in texts]
    for together in (ENGLISH.count(pl.Series(texts), markup=True), Counts.stack(alone)):
        assert [as_counter(together, row) for row in range(len(texts))] == [*map(as_counter, alone)]


def test_later_questions_leave_no_trace_in_a_vocabulary(community):
    earlier = type(community)(community.questions[:300])
    ours = fit_vocabulary(tokenise(community, ENGLISH), 300, TfidfSettings(max_words=500))
    theirs = fit_vocabulary(tokenise(earlier, ENGLISH), 300, TfidfSettings(max_words=500))
    assert ours.terms.equals(theirs.terms) and (ours.idf == theirs.idf).all()
    assert "#bread" in ours.terms


def test_questions_without_text_are_refused(community):
    blank = type(community)(
        community.questions.with_columns(
            title=pl.lit("?"), body=pl.lit(""), tags=pl.lit([], pl.List(pl.String))
        )
    )
    with pytest.raises(TooLittleHistory, match="share almost no words"):
        fit_vocabulary(tokenise(blank, ENGLISH), 100, TfidfSettings())


def test_tfidf_rows_have_length_one(history):
    lengths = tfidf(history.questions.words, history.idf).power(2).sum(axis=1)
    assert lengths == pytest.approx(1, abs=1e-5)


def test_tfidf_leaves_an_unsorted_matrix_as_it_was():
    words = sparse.csr_array(([1.0, 5.0], [1, 0], [0, 2]))
    weights = tfidf(words, np.ones(2)).toarray()
    assert words.toarray().tolist() == [[5, 1]] and weights[0, 0] > weights[0, 1]


PIECES = (
    *("<p>", "</P>", "<code>", "while", "</code>", "<!--", "-->", "&amp;", "&eacute;", "&lt;p&gt;"),
    *(
        '<span class="n">',
        "</span>",
        '<a class="mention">',
        "@ann",
        "</a>",
        "https://a.b/c",
        ".NET",
    ),
    *(" ", "\n", "\u00a0", "\x1c", "(", ".", "_", "c++", "#", "\\hbar", "`", "ΟΔΟΣ", "İß", "ＡＢ"),
    *("如何安", "हिन्दी", "e\u0301", "42", "Running", "sourdough", "bread"),
)


@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join))
def test_one_text_has_the_terms_that_a_column_has(text):
    in_column = as_counter(ENGLISH.count(pl.Series([text]), markup=True))
    assert Counter(ENGLISH.terms(plain_text_of(text))) == in_column


def test_a_few_questions_are_encoded_as_many_are(community, encoder):
    table = community.questions.head(40).with_columns(
        body=pl.when(pl.col("id") != "1").then("Ask @ann. " + pl.col("body")),
        tags=pl.concat_list("tags", pl.lit("Bread"), pl.lit("unheard")),
    )
    few, many = encoder.encode(table.head(5)), encoder.encode(table)[:5]
    assert few.table.equals(many.table) and (few.skills.codes == many.skills.codes).all()
    assert (few.words != many.words).nnz == (few.title_words != many.title_words).nnz == 0
