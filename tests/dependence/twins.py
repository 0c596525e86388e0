"""Kernels and the default test of dependence, written from their definitions with dense matrices."""

import numpy as np
from scipy import linalg, stats
from scipy.spatial.distance import cdist, pdist, squareform

from relpipe.dependence.interactions import search_terms
from relpipe.stats.forward_design import ForwardDesign
from relpipe.stats.pvalues import harmonic_mean_pvalue
from relpipe.stats.transforms import winsorise
from tests.stats.twins import component_indicators, product_covariance, reciprocal, with_variances


def gaussian_kernel(points):
    """At the median distance."""
    distances = pdist(points)
    return np.exp(-0.5 * (squareform(distances) / np.median(distances[distances > 1e-7])) ** 2)


def centred(kernel):
    return kernel - kernel.mean(axis=0) - kernel.mean(axis=1)[:, None] + kernel.mean()


def normal_scores(values):
    return stats.norm.ppf((stats.rankdata(values) - 0.5) / len(values))


def radial_basis(scores, count, width=None):
    centres = np.linspace(-2.4, 2.4, count)
    return np.exp(-0.5 * ((scores[:, None] - centres) / (width or 4.8 / (count - 1))) ** 2)


def kernel_features(values):
    """The normal score and eigenvectors 2 to 4 of the centred Nystrom kernel matrix, with variances that sum to 1."""
    to_landmarks = radial_basis(normal_scores(values), 7, width=1)
    among_landmarks = radial_basis(np.linspace(-2.4, 2.4, 7), 7, width=1)
    eigenvalues, eigenvectors = np.linalg.eigh(centred(to_landmarks @ np.linalg.solve(among_landmarks, to_landmarks.T)))
    leading = eigenvalues[:-5:-1]
    orthonormal, _ = np.linalg.qr(np.column_stack([stats.zscore(normal_scores(values)), eigenvectors[:, -2:-5:-1]]))
    return orthonormal * np.sqrt(len(values) * leading / leading.sum())


def projection(design):
    norms = np.linalg.norm(design, axis=0)
    orthonormal = linalg.orth(design[:, norms > 1e-9] / norms[norms > 1e-9], rcond=1e-9)
    return orthonormal @ orthonormal.T


def positions(graph):
    inverse = reciprocal(graph.ties.sum(axis=1))
    nearby = graph.walk @ inverse
    components = component_indicators(graph.ties)
    sizes = components.sum(axis=1) @ components
    columns = [np.sqrt(inverse), inverse, inverse**2, nearby, nearby * inverse, graph.walk @ nearby, sizes**-0.5]
    return np.column_stack([column for column in columns if np.ptp(column) > 1e-9])


def condition_basis(given, tested, rows, seed):
    """An intercept, a spline in each condition, and radial basis functions in all of them if there are several.

    The terms that are searched for come from the fast version, as the searches have twins of their own.
    """
    count = rows.sum()
    columns = [np.ones(count)]
    for values in given:
        columns += [winsorise(values)[rows], radial_basis(normal_scores(values), int(len(values) ** (1 / 3)))[rows]]
    basis = np.column_stack(columns)
    points = np.column_stack([winsorise(values)[rows] for values in given])
    targets = np.column_stack([on_rows(winsorise, values, rows) for values in tested])
    found = search_terms(points, ForwardDesign(basis), targets, room=count // 4 - basis.shape[1])
    basis = np.hstack([basis, found.columns(points)])
    if len(given) == 1 or basis.shape[1] >= count // 4:
        return basis
    centre_count = min(count // 4 - basis.shape[1], int(np.sqrt(count)))
    centres = points[np.random.default_rng(seed).choice(count, centre_count, replace=False)]
    interactions = np.exp(-cdist(points, centres, "sqeuclidean") / (1.5 * len(given)))
    # Rounded as in the fast version: the basis is ill-conditioned, and a small change can swap two residuals' ranks.
    return np.hstack([basis, interactions.astype(np.float32)])


def on_rows(transform, values, rows):
    """Transform all the observed values, and keep the rows in use."""
    observed = ~np.isnan(values)
    return transform(values[observed])[rows[observed]]


def features_and_curve(values, basis, rows):
    """Kernel features of the residual with the lighter tails, and a radial basis in its fitted values."""
    count = rows.sum()
    hat = projection(basis)
    scales = [on_rows(winsorise, values, rows), on_rows(normal_scores, values, rows)]
    target = min(scales, key=lambda scale: stats.kurtosis(scale - hat @ scale))
    knots = min((count // 4 - basis.shape[1]) // 2, int(count**0.25) + 2)
    curve = radial_basis(normal_scores(hat @ target), knots) if knots >= 3 else np.empty((count, 0))
    return kernel_features(target - hat @ target), curve


def whitener(features):
    """The map to standardised principal components, and each one's share of the variance."""
    _, singular_values, axes = np.linalg.svd(features, full_matrices=False)
    return axes.T / singular_values * np.sqrt(len(features)), singular_values**2 / np.sum(singular_values**2)


def autoregression(graph, walk, values, rows):
    """The first r at which the filtered values have no autocovariance, or else the nearest miss."""
    terms = values * (graph.symmetric[np.ix_(rows, rows)] @ values)
    if terms.sum() < np.sqrt(2 * np.log(graph.size) * terms @ terms):
        return 0
    grid = np.array([-1, 0, 1])
    covariances = [(values - r * walk @ values) @ walk @ (values - r * walk @ values) for r in grid]
    quadratic, linear, constant = np.polyfit(grid, covariances, 2)
    roots = np.roots([quadratic, linear, constant])
    return min(roots[roots > 0].min(initial=1) if np.isreal(roots).all() else -2 * constant / linear, 1)


def products_and_covariance(graph, first, second, basis, hat, plain_hat, rows):
    """``first`` and ``second`` are components whose residuals are standardised."""
    count = rows.sum()
    by_position = (first.T @ (hat - projection(basis)) @ second).ravel()
    first, second = first - hat @ first, second - hat @ second
    covariance = product_covariance(graph, first, second, rows, plain_hat) * count / (count - np.trace(hat))
    groups = graph.independent_groups()
    if groups is not None:
        leverage = np.mean([group @ hat @ group / group.sum() for group in groups[:, rows] if group.any()])
        variances = np.diag(covariance)
        from_groups = np.maximum(variances - count, 0)
        inflation = np.sqrt((variances - from_groups + from_groups / (1 - leverage)) / variances)
        covariance *= np.outer(inflation, inflation)
    covariance += 0.15**2 * np.outer(by_position, by_position)
    np.fill_diagonal(covariance, np.maximum(np.diag(covariance), count / 4))
    return first, second, (first.T @ second).ravel(), covariance


def centred_products(first, second):
    terms = np.array([np.kron(*row) for row in zip(first, second)])
    return terms - terms.mean(axis=0)


def surviving_shares(plain_terms, filtered_terms, neighbours):
    """``neighbours`` counts the ways in which two different rows are joined."""
    plain, filtered = (np.diag(terms.T @ neighbours @ terms) for terms in (plain_terms, filtered_terms))
    noise = 2 * neighbours.sum() * filtered_terms.var(axis=0) ** 2
    shrunk = np.where(filtered > np.sqrt(noise), filtered - noise / filtered, 0)
    return np.array([part / max(whole, part) if part else 0 for part, whole in zip(shrunk, plain)])


def significance(products, covariance, shares):
    weights = shares / np.diag(covariance)
    statistic = weights @ products**2
    chi_square_weights = np.maximum(np.linalg.eigvals(np.diag(weights) @ covariance).real, 0)
    mean = chi_square_weights.sum()
    variance = 2 * np.sum(chi_square_weights**2)
    skewness = 8 * np.sum(chi_square_weights**3) / variance**1.5
    pvalue = stats.pearson3.sf(statistic, skewness, loc=mean, scale=np.sqrt(variance))
    return statistic, pvalue, np.sqrt(weights.sum())


def spectral_test(graph, x, y, given, seed=0):
    """The statistic and p-value, for continuous attributes of the rows of a network. x and y may have NaN."""
    rows = ~np.isnan(x) & ~np.isnan(y)
    count = rows.sum()
    places = plain_places = positions(graph)[rows]
    if given:
        basis = condition_basis(given, [x, y], rows, seed)
        first, x_curve = features_and_curve(x, basis, rows)
        second, y_curve = features_and_curve(y, basis, rows)
        curves = np.hstack([x_curve, y_curve])
        basis = np.hstack([basis, curves])
        places = np.hstack([places, stats.zscore(places[:, :1]) * curves])
    else:
        basis = np.ones((count, 1))
        first = on_rows(kernel_features, x, rows)
        second = on_rows(kernel_features, y, rows)
    hat = plain_hat = projection(np.hstack([basis, places[:, : count // 30]]))
    x_whitener, x_shares = whitener(first - hat @ first)
    y_whitener, y_shares = whitener(second - hat @ second)
    shares = np.kron(x_shares, y_shares)
    sides = first @ x_whitener, second @ y_whitener
    first, second, products, covariance = products_and_covariance(graph, *sides, basis, hat, plain_hat, rows)
    plain = significance(products, covariance, shares)
    plain_terms = centred_products(first, second)
    plain_excess = np.maximum(np.diag(covariance) - (first.T**2 @ second**2).ravel(), 0)

    ties = graph.ties[np.ix_(rows, rows)]
    walk = ties * reciprocal(ties.sum(axis=1))[:, None]
    of_residuals = [autoregression(graph, walk, side[:, 0], rows) for side in (first, second)]
    of_features = [autoregression(graph, walk, side[:, 0] - side[:, 0].mean(), rows) for side in sides]
    coefficient = np.maximum(of_residuals, of_features).min() if min(of_residuals) else 0
    angles = np.linspace(0, np.pi / 2, 13)
    coefficient = np.sin(angles[angles >= np.arcsin(coefficient)][0])
    if not coefficient:
        return plain[:2]
    whiten = np.eye(count) - coefficient * walk
    basis = np.hstack([np.ones((count, 1)), whiten @ basis])
    hat = projection(np.hstack([basis, np.hstack([plain_places, whiten @ places])[:, : count // 30]]))
    sides = [whiten @ side for side in sides]
    kept = np.array([np.std(side - hat @ side, axis=0) for side in sides])
    sides = [side @ np.linalg.inv(np.linalg.qr(side - hat @ side, "r")) * np.sqrt(count) for side in sides]
    first, second, products, covariance = products_and_covariance(graph, *sides, basis, hat, plain_hat, rows)
    measured = surviving_shares(plain_terms, centred_products(first, second), ties)
    surviving = np.maximum(measured, np.kron(*((1 - coefficient) / kept) ** 2)) * plain_excess
    covariance = with_variances(covariance, np.diag(covariance) + surviving)

    scores = products / np.sqrt(np.diag(covariance))
    leading = np.argmax(shares * scores**2)
    across = first[:, leading // 4] * (graph.symmetric[np.ix_(rows, rows)] @ second[:, leading % 4])
    if across.sum() / np.linalg.norm(across) / scores[leading] < -1:
        return plain[:2]
    statistics, pvalues, weights = np.array([plain, significance(products, covariance, shares)]).T
    weights[1] *= min(kept[:, 0]) / max(kept[:, 0])
    return statistics[np.argmax(weights / pvalues)], harmonic_mean_pvalue(pvalues, weights)
