"""Computing under uncertainty on GPUs and CPUs.

Arrays of NumPy, PyTorch, JAX and CuPy cross without a copy. A call computes on the device of its first array, and its
results are arrays of the same kind.
"""

from typing import TYPE_CHECKING

from . import _core
from ._calibration import (
    Calibration,
    ForecastScores,
    RiskCoverage,
    apply_temperature,
    auroc,
    conformal_intervals,
    conformal_reach,
    conformal_sets,
    conformal_threshold,
    fit_temperature,
    forecast_quantiles,
    measure_calibration,
    risk_coverage,
    score_forecast,
)
from ._decisions import Decision, decide, decide_number, select_points
from ._devices import describe_backend, set_threads
from ._errors import ConvergenceWarning, InputError
from ._graphs import Graph
from ._markov import (
    Chain,
    absorption,
    absorption_times,
    advance,
    closed_classes,
    estimate_chain,
    hitting_times,
    simulate,
    stationary,
)
from ._mixture import GaussianMixture, fit_mixture
from ._models import (
    LeaveOneOut,
    LinearPosterior,
    Subset,
    SubsetPosterior,
    average_subsets,
    fit_linear,
    leave_one_out,
    weigh_models,
)
from ._networks import LastLayerClassifier, LastLayerRegressor, Predictor
from ._optimize import Optimizer, OptimizeResult, hypervolume, minimize, rank_fronts
from ._pagerank import Ranking, pagerank, pagerank_top
from ._problems import (
    Circuit,
    KnapsackResult,
    Portfolio,
    Tour,
    choose_portfolio,
    efficient_front,
    evolve_circuit,
    shortest_tour,
    solve_knapsack,
)
from ._report import Report, report
from ._rules import CertaintyRules, FuzzySystem
from ._sampling import Diagnosis, Evidence, diagnose, estimate_evidence, sample
from ._search import SearchHit, SearchIndex
from ._tables import TextFormat
from ._uncertainty import (
    EntropyAccumulator,
    Split,
    ThreeWaySplit,
    VarianceAccumulator,
    decompose_entropy,
    decompose_models,
    decompose_variance,
)

__version__ = _core.version

if TYPE_CHECKING:
    from ._estimators import Classifier, Regressor
else:

    def __getattr__(name):
        # scikit-learn takes a second to import.
        if name not in ("Classifier", "Regressor"):
            raise AttributeError(f"module 'incerta' has no attribute {name!r}")
        from . import _estimators

        return getattr(_estimators, name)


def __dir__() -> list[str]:
    return __all__


__all__ = [
    "Calibration",
    "CertaintyRules",
    "Chain",
    "Circuit",
    "Classifier",
    "ConvergenceWarning",
    "Decision",
    "Diagnosis",
    "EntropyAccumulator",
    "Evidence",
    "ForecastScores",
    "FuzzySystem",
    "GaussianMixture",
    "Graph",
    "InputError",
    "KnapsackResult",
    "LastLayerClassifier",
    "LastLayerRegressor",
    "LeaveOneOut",
    "LinearPosterior",
    "OptimizeResult",
    "Optimizer",
    "Portfolio",
    "Predictor",
    "Ranking",
    "Regressor",
    "Report",
    "RiskCoverage",
    "SearchHit",
    "SearchIndex",
    "Split",
    "Subset",
    "SubsetPosterior",
    "TextFormat",
    "ThreeWaySplit",
    "Tour",
    "VarianceAccumulator",
    "absorption",
    "absorption_times",
    "advance",
    "apply_temperature",
    "auroc",
    "average_subsets",
    "choose_portfolio",
    "closed_classes",
    "conformal_intervals",
    "conformal_reach",
    "conformal_sets",
    "conformal_threshold",
    "decide",
    "decide_number",
    "decompose_entropy",
    "decompose_models",
    "decompose_variance",
    "describe_backend",
    "diagnose",
    "efficient_front",
    "estimate_chain",
    "estimate_evidence",
    "evolve_circuit",
    "fit_linear",
    "fit_mixture",
    "fit_temperature",
    "forecast_quantiles",
    "hitting_times",
    "hypervolume",
    "leave_one_out",
    "measure_calibration",
    "minimize",
    "pagerank",
    "pagerank_top",
    "rank_fronts",
    "report",
    "risk_coverage",
    "sample",
    "score_forecast",
    "select_points",
    "set_threads",
    "shortest_tour",
    "simulate",
    "solve_knapsack",
    "stationary",
    "weigh_models",
]
