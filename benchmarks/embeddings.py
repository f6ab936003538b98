"""Our embeddings against sentence-transformers with the same model, in speed and in AUC.

sentence-transformers brings PyTorch, so it is no dependency. Install it in this environment, or
name in WHOKNOWS_PEER_PYTHON the interpreter of one that has it.
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks.auc import SEEDS, auc_of
from benchmarks.harness import Row, best_seconds, table
from benchmarks.routing_quality import community_of
from tests.communities import encode
from whoknows.community import Community
from whoknows.settings import Settings
from whoknows.text.embeddings import embed, texts_of

MODEL = Settings().skills.embedding_model
PEER_PYTHON = os.environ.get("WHOKNOWS_PEER_PYTHON", sys.executable)
NOISE = 0.005  # about the spread of a mean AUC over five seeds
PEER = """
import json, sys, time, numpy
from sentence_transformers import SentenceTransformer
model, texts = SentenceTransformer(sys.argv[1], device="cpu"), json.load(sys.stdin)
model.encode(texts[:32])
start = time.perf_counter()
numpy.save(sys.argv[2], model.encode(texts, normalize_embeddings=True))
print(time.perf_counter() - start)
"""


def peer(questions: pl.DataFrame) -> tuple[float, np.ndarray]:
    """Its seconds and vectors, with its own defaults. Loading the model is not timed."""
    with tempfile.TemporaryDirectory() as folder:
        file, texts = Path(folder, "vectors.npy"), json.dumps(texts_of(questions).to_list())
        command = [PEER_PYTHON, "-c", PEER, MODEL, str(file)]
        ended = subprocess.run(command, input=texts, capture_output=True, text=True, check=True)
        return float(ended.stdout.split()[-1]), np.load(file)


def mean_auc(community: Community, vectors: np.ndarray) -> float:
    each = [Settings(seed=seed, skills={"parts": ["tfidf", "embeddings"]}) for seed in SEEDS]
    return np.mean([auc_of(encode(community, one, embeddings=vectors)[0], one) for one in each])


def measure() -> list[Row]:
    what = "Embedding devops, against sentence-transformers"
    if subprocess.run(
        [PEER_PYTHON, "-c", "import sentence_transformers"], capture_output=True
    ).returncode:
        return [Row(what, "skipped: sentence-transformers is not installed", "6×")]
    community = community_of("devops")
    questions = community.questions
    ours = embed(questions, MODEL).vectors
    their_seconds, theirs = peer(questions)
    seconds = best_seconds(lambda: embed(questions, MODEL), 1)
    rates = f"{len(ours) / seconds:.0f} and {len(ours) / their_seconds:.0f} questions a second"
    auc, their_auc = mean_auc(community, ours), mean_auc(community, theirs)
    quality = f"{auc:.3f} against {their_auc:.3f}"
    return [
        Row(what, f"{their_seconds / seconds:.1f}× ({rates})", "6×", their_seconds >= 6 * seconds),
        Row("GLMS's AUC with those embeddings", quality, "equal", auc > their_auc - NOISE),
    ]


if __name__ == "__main__":
    print(table(measure()))
