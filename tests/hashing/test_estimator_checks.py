from sklearn.utils.estimator_checks import parametrize_with_checks

from farsighted import hashing
from farsighted.similarity.itml import ITML

SMALL_METRIC = ITML(n_pairs=20, max_iter=2)


@parametrize_with_checks(
    [
        hashing.RandomHyperplaneHash(8),
        hashing.SemiSupervisedHash(SMALL_METRIC, 8),
        hashing.KernelHash("rbf", 8),
        hashing.HHash(8),
        hashing.EHHash(8),
        hashing.BilinearHash(8),
        SMALL_METRIC,
    ]
)
def test_scikit_learn_conventions(estimator, check):
    check(estimator)
