"""What each built-in method does, in words that follow "by". A test holds these to the tables of methods."""

_BOOSTED = "the plug-in estimate from boosted stumps, whose number is chosen by 10-fold cross-validation (Arbour 2017)"
_WEIGHTED = "which weights each unit by one over its chance of its exposure under the design (Aronow and Samii 2017)"
_UNADJUSTED = "least squares on own treatment and the exposure, without covariates"
_PERMUTED = "under permutations of the nodes (Arbour 2017)"
_WILD = "HSIC, with a dependent wild bootstrap whose multipliers follow"

EFFECTS = {
    "auto": "relpipe's default estimator, which is described below",
    "linear": "least squares, with own values and peers' means as regressors",
    "linear_in_means": "two-stage least squares in the linear-in-means model, with the peers' peers' treatments and "
    "covariates as instruments for the peers' mean outcome (Bramoull\u00e9, Djebbari and Fortin 2009), judged by the "
    "effective F statistic (Montiel Olea and Pflueger 2013)",
    "logit": "logistic regression, as mean differences of probabilities",
    "did": "difference-in-differences by imputation (Borusyak, Jaravel and Spiess 2024), with unit and period effects "
    "fitted on the rows that are neither treated nor exposed (Butts 2021), under parallel trends and no anticipation",
    "boosted": _BOOSTED,
    "boosted_unadjusted": _BOOSTED,
    "unadjusted": _UNADJUSTED,
    "gui": _UNADJUSTED,
    "horvitz_thompson": f"the Horvitz-Thompson estimator, {_WEIGHTED}",
    "hajek": f"the Hajek estimator, {_WEIGHTED}",
    "adjusted_hajek": f"the covariate-adjusted Hajek estimator, {_WEIGHTED}",
}
DEFAULT_ESTIMATOR = (
    "The default estimator is a one-step debiased estimate (Chernozhukov, Newey and Singh 2022): an outcome model's "
    "mean prediction under the contrast, plus its residuals weighted by the contrast's Riesz representer in the span "
    "of that model (van der Laan, Carone, Luedtke and van der Laan 2023). The model is a ridge regression on the "
    "treatments, splines and products of the covariates, and their interactions, with penalties that maximise the "
    "marginal likelihood (MacKay 1992). Where a score test finds lack of fit, cross-fitted learners are stacked on it "
    "(Wolpert 1992). An outcome that crowds an end of its range is also fitted with a logit or a log link. "
    "Where the question allows them, terms for further ties (LeSage and Pace 2009), for the number of "
    "treated peers, for a curve in each peer's dose, for effects that vary with own or peers' propensity, for the "
    "peers' mean propensity, and for confounding that is smooth on the network (Guan, Page, Reich, Ventrucci and Yang "
    "2023) are averaged by marginal likelihood. Its variance includes the bias of shrinkage and the spread among the "
    "averaged models (Buckland, Burnham and Augustin 1997). The combination is "
    "relpipe's own, and its coverage on networks rests on simulation, not on a theorem."
)
DEPENDENCE = {
    "auto": "relpipe's default test, on cross-products of kernel features, whose null variance allows for linked rows "
    "being alike",
    "pearson": "Pearson's correlation, with the asymptotic null for independent rows",
    "linear": "Pearson's partial correlation, with the asymptotic null for independent rows",
    "hsic": "HSIC, with a permutation null",
    "kta": "kernel target alignment, with a permutation null",
    "mmd": "the maximum mean discrepancy, with a permutation null",
    "kernel": "HSIC, with the asymptotic null for independent rows",
    "node_permutation": f"Pearson's correlation {_PERMUTED}",
    "relational_hsic": f"HSIC on mean embeddings {_PERMUTED}",
    "two_level_hsic": f"HSIC with a Gaussian kernel on mean embeddings {_PERMUTED}",
    "wild_random_walk": f"{_WILD} a random walk on the ties (Arbour 2017)",
    "wild_diffusion": f"{_WILD} a diffusion on the ties (Arbour 2017)",
    "wild_optimised": f"{_WILD} a graph kernel fitted to the data (Arbour 2017)",
}
DIRECTION = {
    "auto": "comparing models with autoregressive errors by BIC, under Occam's window (Madigan and Raftery 1994). "
    "That assumes additive noise and one relational link",
    "correlation": "the direction in which the sum over peers is more strongly correlated (Arbour 2017)",
    "kta": "the direction in which the sum over peers has the greater kernel target alignment (Arbour 2017)",
    "confounding_check": "a check for confounding, and then the direction of the stronger correlation (Arbour 2017)",
    "rbo": "relational bivariate orientation (Maier, Marazopoulou, Arbour and Jensen 2013), in regression form",
}
STRUCTURE = {
    "auto": "relpipe's default learner, a search over causal orders by likelihood, with tests of conditional "
    "independence and the orientation rules of RCD (Maier, Marazopoulou, Arbour and Jensen 2013)",
    "rcd": "relational causal discovery (Maier, Marazopoulou, Arbour and Jensen 2013)",
    "relfci": "a variant of RelFCI, which allows for hidden attributes (Negro, Piras, Ahsan, Arbour and Zheleva 2025)",
    "rpc": "a reconstruction of relational PC",
    "ppc_best": "a reconstruction of propositionalised PC, in its best case",
    "ppc_worst": "a reconstruction of propositionalised PC, in its worst case",
}
BY_STAGE = {"effects": EFFECTS, "dependence": DEPENDENCE, "direction": DIRECTION, "structure": STRUCTURE}
