"""Fitting the network: it learns by softmax which person on each shortlist answered."""

from dataclasses import dataclass, replace

import numpy as np

from whoknows.models.outcomes import REGULARS
from whoknows.models.router.examples import Examples
from whoknows.models.router.features.activity import Activity
from whoknows.models.router.features.table import GROUP_OF, PackedFeatures
from whoknows.models.router.ranker import NOBODY, Network, log_shares
from whoknows.work import one_blas_thread

FEWEST_EXAMPLES = 50  # answered ones; below this the shortlist's own order stands
UNITS = 16  # 64 ranked no better on any site
FEWEST_FOR_UNITS = 1500  # with fewer examples, the linear model alone ranks better
BATCH = 64
EPOCHS, FEWEST_STEPS = 3.5, 150
LEARNING_RATE, WARM_UP_STEPS = 0.02, 20
RIDGE = 80.0  # against the summed loss, so it matters less as examples grow
LATE_WEIGHT = 0.5  # of an answer that came after the horizon
# An input that hardly varies in training must not be blown up where it later does.
LEAST_SPREAD, LEAST_CONTEXT_SPREAD = 0.03, 0.1
MEAN_DECAY, SQUARE_DECAY = 0.9, 0.99  # Adam's β₁ and β₂
_SAMPLE = 600  # examples from which the features' means and spreads are taken
_BUSYNESS = GROUP_OF.tolist().index("activity") + Activity._fields.index("answers_in_half_a_year")


def train(examples: Examples, seed: int, without: str | None = None) -> tuple[Network, Network]:
    """A network that has not learnt from the holdout, and that network once it has.

    `without` is a group of features to leave out.
    """
    if not can_train(examples):
        return (_by_share(examples.features),) * 2
    answered = np.flatnonzero(examples.answered.any(axis=1))
    earlier = answered[~examples.in_holdout[answered]]
    generator, scale = np.random.default_rng(seed), _Scale.of(examples.features, answered, without)
    units = UNITS if len(earlier) >= FEWEST_FOR_UNITS else 0
    inputs = generator.normal(0, 0.5 / len(GROUP_OF) ** 0.5, (1 + units, len(GROUP_OF)))
    inputs[0] = 0
    context = generator.normal(0, 0.2, (units, examples.features.context.shape[1]))
    zeros = np.zeros((2, units), np.float32)
    network = Network(inputs.astype(np.float32), context.astype(np.float32), *zeros)
    targets = _Targets.of(examples)
    with one_blas_thread():
        first = _descend(network, examples.features, targets, earlier, scale, generator)
        final = _descend(first, examples.features, targets, answered, scale, generator)
    return scale.folded_into(first), scale.folded_into(final)


def can_train(examples: Examples) -> bool:
    return examples.answered[~examples.in_holdout].any(axis=1).sum() >= FEWEST_EXAMPLES


def _by_share(features: PackedFeatures) -> Network:
    inputs, none = np.eye(1, len(GROUP_OF), dtype=np.float32), np.zeros(0, np.float32)
    return Network(inputs, np.zeros((0, features.context.shape[1]), np.float32), none, none)


@dataclass(frozen=True)
class _Scale:
    """Training sees each input less its mean, times a factor that evens out their spreads."""

    means: np.ndarray
    factors: np.ndarray
    context_means: np.ndarray
    context_factors: np.ndarray

    @classmethod
    def of(cls, features: PackedFeatures, rows: np.ndarray, without: str | None) -> "_Scale":
        sample = features[rows[:: len(rows) // _SAMPLE + 1]]
        values = sample.values.swapaxes(1, 2)[sample.people >= 0]
        factors = (without != GROUP_OF) / (values.std(axis=0, dtype=float) + LEAST_SPREAD)
        context = (
            sample.context.mean(axis=0),
            1 / (sample.context.std(axis=0) + LEAST_CONTEXT_SPREAD),
        )
        means = values.mean(axis=0, dtype=float)
        return cls(means.astype(np.float32), factors.astype(np.float32), *context)

    def folded_into(self, network: Network) -> Network:
        """The network that gives the same order from inputs that are not scaled."""
        inputs, context = network.inputs * self.factors, network.context * self.context_factors
        biases = network.biases - inputs[1:] @ self.means - context @ self.context_means
        return replace(network, inputs=inputs, context=context, biases=biases)

    def unfolded(self, gradient: Network) -> Network:
        """The gradient for the scaled network, from that for the folded one."""
        inputs = gradient.inputs - np.outer(np.append(np.float32(0), gradient.biases), self.means)
        context = gradient.context - np.outer(gradient.biases, self.context_means)
        return replace(
            gradient, inputs=inputs * self.factors, context=context * self.context_factors
        )


@dataclass(frozen=True)
class _Targets:
    """The loss has two softmaxes: over the whole shortlist, and over it without its regulars.

    Without the second, a few people who answer nearly everything would be all that is learnt.
    """

    weights: np.ndarray  # questions × places; many answers count for less than their sum
    regular: np.ndarray

    @classmethod
    def of(cls, examples: Examples) -> "_Targets":
        answers = np.maximum(examples.answered.sum(axis=1, keepdims=True), 1)
        weights = np.where(examples.in_time, 1, LATE_WEIGHT) * examples.answered / np.sqrt(answers)
        busyness = examples.features.steps[:, _BUSYNESS]
        least = np.sort(busyness, axis=1)[:, -REGULARS, None]
        return cls(weights.astype(np.float32), busyness >= least)

    def slopes(self, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """The gradient of the loss in these rows' scores."""
        weights, regular = self.weights[rows], self.regular[rows]
        beyond = _softmax_slopes(np.where(regular, NOBODY, scores), np.where(regular, 0, weights))
        return _softmax_slopes(scores, weights) + beyond


def _softmax_slopes(scores: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return weights.sum(axis=1, keepdims=True) * np.exp(log_shares(scores)) - weights


def _gradient(
    network: Network, features: PackedFeatures, targets: _Targets, rows: np.ndarray
) -> Network:
    """Of the mean loss over some rows."""
    batch = features[rows]
    scores, hidden = network.forward(batch)
    slopes = (targets.slopes(scores, rows) / len(rows))[:, None]
    into_units = (hidden > 0) * slopes * network.outputs[:, None]
    by_question = into_units.sum(axis=2)
    into_sums = np.concatenate([slopes, into_units], axis=1)
    return Network(
        inputs=(into_sums @ batch.values.swapaxes(1, 2)).sum(axis=0),
        context=by_question.T @ batch.context,
        biases=by_question.sum(axis=0),
        outputs=(hidden @ slopes.swapaxes(1, 2)).sum(axis=(0, 2)),
    )


def _descend(
    network: Network,
    features: PackedFeatures,
    targets: _Targets,
    rows: np.ndarray,
    scale: _Scale,
    generator: np.random.Generator,
) -> Network:
    """Adam (Kingma and Ba, 2015), at a rate that falls to zero."""
    network = Network(*(weights.copy() for weights in vars(network).values()))
    steps = max(FEWEST_STEPS, int(EPOCHS * len(rows) / BATCH))
    epochs = [generator.permutation(rows) for _ in range(steps * BATCH // len(rows) + 1)]
    batches = np.concatenate(epochs)[: steps * BATCH].reshape(steps, BATCH)
    moments = [np.zeros((2, *weights.shape), np.float32) for weights in vars(network).values()]
    for step, batch in enumerate(batches, 1):
        gradient = scale.unfolded(_gradient(scale.folded_into(network), features, targets, batch))
        rate = LEARNING_RATE * min(1, step / WARM_UP_STEPS) * (1 - step / steps)
        parts = zip(vars(network).values(), vars(gradient).values(), moments, strict=True)
        for weights, slope, (mean, square) in parts:
            slope += RIDGE / len(rows) * weights
            mean += (1 - MEAN_DECAY) * (slope - mean)
            square += (1 - SQUARE_DECAY) * (slope * slope - square)
            weights -= rate * mean / (np.sqrt(square / (1 - SQUARE_DECAY**step)) + 1e-8)
    return network
