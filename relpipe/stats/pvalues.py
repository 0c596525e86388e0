"""P-values: of a quadratic form in normal variables, from Monte Carlo replicates, and adjusted for many tests."""

import numpy as np
from scipy import special

# The smallest p-value that is reported, so that its logarithm is finite.
SMALLEST_PVALUE = 1e-300
# A replicate within this relative distance of the statistic differs only by rounding, and counts as a tie.
_TIE_TOLERANCE = 1e-12
# The normal tail beyond this is below the smallest p-value.
_LARGEST_Z = 38.0


def quadratic_form_pvalue(statistic: float, covariance: np.ndarray) -> float:
    """``P(|Z|^2 >= statistic)`` for a normal vector Z with mean 0 and this covariance.

    ``|Z|^2`` is a sum of chi-squares, weighted by the covariance's eigenvalues ``w``. It is approximated by a shifted
    and scaled chi-square with the same three cumulants, which has ``sum(w^2)^3 / sum(w^3)^2`` degrees of freedom:
    Hall (1983), Annals of Probability 11, 1028; Buckley and Eagleson (1988), Australian Journal of Statistics 30, 150.
    """
    weights = np.maximum(np.linalg.eigvalsh(covariance), 0)
    if not weights.any():
        return 1.0
    largest = weights[-1]  # dividing by it keeps the powers below from overflowing
    weights = weights / largest
    centred_statistic = statistic / largest - weights.sum()
    sum_of_squares = np.sum(weights**2)
    sum_of_cubes = np.sum(weights**3)
    degrees_of_freedom = sum_of_squares**3 / sum_of_cubes**2
    chi_square = centred_statistic * np.sqrt(degrees_of_freedom / sum_of_squares) + degrees_of_freedom
    tail = special.chdtrc(degrees_of_freedom, max(chi_square, 0))
    return max(float(tail), SMALLEST_PVALUE)


def monte_carlo_pvalue(statistic: float, replicates: np.ndarray) -> float:
    """``(1 + b) / (1 + m)``, where b of the m replicates are at least as large as the non-negative statistic.

    Counting the statistic as a replicate makes the test valid for any m: Phipson and Smyth (2010), Statistical
    Applications in Genetics and Molecular Biology 9, article 39.
    """
    as_large = np.sum(replicates >= statistic * (1 - _TIE_TOLERANCE))
    return float((1 + as_large) / (1 + len(replicates)))


def harmonic_mean_pvalue(pvalues: np.ndarray, weights: np.ndarray) -> float:
    """The chance that two independent uniform p-values have a weighted harmonic mean as small as these two have.

    With weights a and b that sum to 1, that mean is at most t with probability
    ``t + a b t^2 log((1/t - a)(1/t - b) / (a b))``. The second term raises 0.05 to at most 0.055.
    """
    shares = weights / weights.sum()
    mean = 1 / np.sum(shares / pvalues)
    return min(float(mean + shares.prod() * mean**2 * np.sum(np.log((1 / mean - shares) / shares))), 1.0)


def two_sided_pvalue(statistic: float, below: float, above: float) -> float:
    """The p-value of a z score, when its mean under the alternative may lie further on one side of 0 than on the other.

    At even odds that mean is negative or positive, and half-normal with the scale ``below`` or ``above``. The p-value
    is the chance of a Bayes factor as large under the null (Good 1992, Journal of the American Statistical Association
    87, 597). By Neyman and Pearson's lemma no test has more power on average. Equal scales give the usual p-value.
    """
    from scipy import optimize  # slow to import, and the default test has no use for it

    scales = np.array([-below, above])
    deviations = np.sqrt(1 + scales**2)

    def log_bayes_factor(z: float) -> float:
        shrunk = z * scales / deviations
        return float(np.logaddexp(*(shrunk**2 / 2 + special.log_ndtr(shrunk) - np.log(deviations))))

    def excess(z: float) -> float:
        return log_bayes_factor(z) - log_bayes_factor(statistic)

    # The Bayes factor is convex, so it is as large at one point on the other side of its minimum.
    lowest = optimize.minimize_scalar(log_bayes_factor).x
    furthest = np.copysign(_LARGEST_Z, lowest - statistic)
    if excess(lowest) >= 0:
        return 1.0
    other = optimize.brentq(excess, lowest, furthest) if excess(furthest) > 0 else furthest
    return max(float(special.ndtr(min(statistic, other)) + special.ndtr(-max(statistic, other))), SMALLEST_PVALUE)


def holm(pvalues: np.ndarray) -> np.ndarray:
    """P-values adjusted to control the family-wise error rate: Holm (1979), Scandinavian Journal of Statistics 6, 65.

    The i-th smallest of m is multiplied by ``m - i + 1``, and then raised to the largest product before it.
    """
    order = np.argsort(pvalues)
    multipliers = np.arange(len(pvalues), 0, -1)
    adjusted = np.empty(len(pvalues))
    adjusted[order] = np.maximum.accumulate(pvalues[order] * multipliers)
    return np.minimum(adjusted, 1)
