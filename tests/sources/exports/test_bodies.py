import polars as pl
import pytest

from whoknows.sources.exports.bodies import Bodies


@pytest.mark.parametrize("in_memory", [0, 5, 1e6])
@pytest.mark.parametrize("slots", [[0, 1, 2, 3], [0, 2, None], [None, 3, 3], [3, None, 0], []])
def test_each_post_comes_once_with_its_own_text(tmp_path, monkeypatch, slots, in_memory):
    monkeypatch.setattr("whoknows.sources.spill.IN_MEMORY_BYTES", in_memory)
    bodies, texts = Bodies(tmp_path), ["oak", "ash", "elm", "yew"]
    bodies.put(pl.Series(texts[:1]))
    bodies.refer_to(2, pl.DataFrame({"any name": texts[1:3]}).clone)
    bodies.put(pl.Series(texts[3:]))
    column = pl.Series("body_slot", slots, pl.Int64)
    if slots == [0, 2, None]:  # Polars calls this sorted, though its nulls come last
        column = column.sort(nulls_last=True)
    posts = column.to_frame().with_row_index().with_columns(escaped=False)
    joined = [row for rows in bodies.joined_to(posts) for row in rows["index", "body"].rows()]
    assert sorted(joined) == [(n, None if s is None else texts[s]) for n, s in enumerate(slots)]
