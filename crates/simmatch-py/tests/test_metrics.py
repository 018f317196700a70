"""The metrics agree with scikit-learn's, SciPy's and their definitions."""

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.spatial.distance as distance
import scipy.stats
import sklearn.metrics

from simmatch import metrics

SEEDS = pytest.mark.parametrize("seed", range(5))


@SEEDS
def test_agreement_of_labels(seed):
    rng = np.random.default_rng(seed)
    truth = rng.choice(list("cab"), 200)
    found = np.where(rng.random(200) < 0.6, truth == "a", rng.integers(5, size=200))
    ari, nmi = sklearn.metrics.adjusted_rand_score, sklearn.metrics.normalized_mutual_info_score
    assert metrics.adjusted_rand_index(truth, found) == pytest.approx(ari(truth, found))
    assert metrics.normalized_mutual_information(truth, found) == pytest.approx(nmi(truth, found))
    table = sklearn.metrics.cluster.contingency_matrix(truth, found)
    best = table[scipy.optimize.linear_sum_assignment(-table)].sum()
    assert metrics.matched_accuracy(truth, found) == pytest.approx(best / 200)


@SEEDS
def test_representations(seed):
    rng = np.random.default_rng(seed)
    X, Y = rng.standard_normal((30, 6)), rng.integers(4, size=(30, 3))
    for name in ["euclidean", "correlation"]:
        expected = distance.squareform(distance.pdist(X, name))
        np.testing.assert_allclose(metrics.dissimilarity_matrix(X, name), expected, atol=1e-12)
    a, b = distance.pdist(X), distance.pdist(Y)
    rho = scipy.stats.spearmanr(a, b).statistic
    assert metrics.spearman(a, b) == pytest.approx(rho)
    assert metrics.rdm_spearman(*map(distance.squareform, [a, b])) == pytest.approx(rho)
    assert metrics.strain(X, Y) == pytest.approx(((X @ X.T - Y @ Y.T) ** 2).mean())
    K, L = ((Z - Z.mean(0)) @ (Z - Z.mean(0)).T for Z in [X, Y])
    assert metrics.linear_cka(X, Y) == pytest.approx(1 - distance.cosine(K.ravel(), L.ravel()))
    np.testing.assert_allclose(metrics.double_centre(distance.squareform(a)), K, atol=1e-10)


@SEEDS
def test_subspaces(seed):
    F, V = np.random.default_rng(seed).standard_normal((2, 3, 8))
    V = scipy.linalg.orth(V.T).T
    sines = np.sin(scipy.linalg.subspace_angles(F.T, V.T))
    assert metrics.span_error(F, V) == pytest.approx(2 * (sines**2).sum())
    assert metrics.projector_error(F, V) == pytest.approx(np.sqrt(2 * (sines**2).mean()))
    assert metrics.subspace_error(F, V) == pytest.approx(((F.T @ F - V.T @ V) ** 2).sum())
    assert metrics.orthonormality_error(F) == pytest.approx(((F @ F.T - np.eye(3)) ** 2).sum())
