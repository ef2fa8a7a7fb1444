"""Hamiltonian Monte Carlo on many chains at once, and the diagnostics that say whether to trust its draws."""

from dataclasses import dataclass
from importlib import import_module, metadata
from typing import Any, Literal

import numpy as np

from . import _core
from ._densities import Layout, Position, density_of
from ._devices import count_of, device_of, host_numbers
from ._errors import refuse, warn_unconverged
from ._frameworks import Array, to_numpy
from ._progress import Progress, Reporter

# As ArviZ names them, in the order that the library gives them.
STATISTICS = ("lp", "energy", "acceptance_rate", "n_steps", "tree_depth", "diverging")
GREATEST_R_HAT = 1.05
MOST_CHECKED_PARAMETERS = 64


@dataclass(slots=True, eq=False)
class Diagnosis:
    """Each quantity's summary. Look for an `r_hat` under 1.01, and effective sample sizes over 400."""

    mean: Array
    sd: Array
    mean_error: Array
    sd_error: Array
    r_hat: Array
    bulk_ess: Array
    tail_ess: Array
    lower: Array
    """The 5% quantile. `upper` is the 95% one."""
    median: Array
    upper: Array


@dataclass(slots=True)
class Evidence:
    """Unless it is `reliable`, the estimate is probably too low, and its error too small."""

    log_marginal_likelihood: float
    standard_error: float
    reliable: bool


def diagnose(draws: Array) -> Diagnosis:
    """Rank-normalised split R-hat, effective sample sizes and quantiles of `draws` [chains, draws, quantities...]."""
    on = device_of(draws)
    values = host_numbers(draws, "draws") if np.ndim(draws) != 3 else on.reals(draws, "draws")
    if values.ndim < 2:
        raise refuse("draws", "must be [chains, draws, quantities...]", "wrong_shape")
    shape = tuple(values.shape[2:])
    if values.ndim != 3:
        values = on.upload(values.reshape(*values.shape[:2], -1))
    return Diagnosis(*(on.from_host(column.reshape(shape)) for column in _core.diagnose(on.pool, values)))


def sample(
    log_density: Any,
    initial: Position,
    *,
    args: tuple[Any, ...] = (),
    chains: int = 4,
    draws: int = 1000,
    warmup: int | None = None,
    seed: int = 0,
    vectorized: bool = False,
    random_start: bool | None = None,
    target_acceptance: float | None = None,
    max_depth: int | None = None,
    mass_matrix: Literal["auto", "diagonal", "dense"] = "auto",
    progress: Progress = None,
    **options: Any,
) -> Any:
    """Draws from an unconstrained log density by NUTS. Warns if draws diverge, or the chains disagree.

    Args:
        log_density: Takes a position and then `args`. In JAX or PyTorch it returns the log density, up to a constant;
            in NumPy, that and its gradient. It may also be a ctypes function or a Numba cfunc of the form
            double(const double* x, double* gradient, int64_t dimensions, void* data), which runs on all threads.
        initial: An array or a dict of arrays, which gives the position's form, framework, device and start; or the
            number of dimensions.
        warmup: By default 1,000 draws for one chain, and fewer as more chains are pooled.
        vectorized: Whether the function takes all chains at once, along a first axis. JAX's need not.
        random_start: Starts each chain in (-2, 2) instead of at `initial`, as is the default for a number.
        options: `trajectory`, `steps`, `step_size`, `adaptation` and `check_gradient`, as in C++'s `SampleOptions`.

    Returns:
        What ArviZ plots: an xarray `DataTree`, or beside ArviZ 0.x its `InferenceData`, with the groups `posterior` and
        `sample_stats`. An unnamed position is called `x`.
    """
    density = density_of(log_density, initial, args, vectorized)
    on = density.on
    chains = count_of(chains, "chains")
    start = density.layout.start
    if not (isinstance(initial, int | np.integer) if random_start is None else random_start):
        options["start"] = on.upload(np.tile(start, (chains, 1)))
    options.setdefault("check_gradient", not density.is_differentiated)
    options.setdefault("batch_size", chains if density.is_batched else None)
    options |= {
        "warmup": warmup,
        "seed": seed,
        "target_acceptance": target_acceptance,
        "max_depth": max_depth,
        "mass_matrix": mass_matrix,
        "progress": Reporter("sampling", progress),
    }
    filled = on.empty((chains, count_of(draws, "draws"), len(start)), density.dtype)
    run = _core.sample_float64 if density.dtype == "float64" else _core.sample_float32
    kept, gradients, step_sizes, columns = run(density.pool, density.callback, filled, options)
    values = to_numpy(filled)[:, :kept]
    statistics = {name: column.reshape(chains, kept) for name, column in zip(STATISTICS, columns)}
    statistics["diverging"] = statistics["diverging"].view(bool)
    statistics["step_size"] = np.repeat(step_sizes[:, None], kept, axis=1)
    warn_of_trouble(values, int(statistics["diverging"].sum()))
    return tree_of(density.layout, values, statistics, gradients)


def warn_of_trouble(values: Array, divergences: int) -> None:
    if divergences:
        warn_unconverged(f"{divergences} draws diverged: raise target_acceptance, or reparametrise the model")
    if values.shape[1] < 4:
        return
    r_hats = diagnose(values[..., :: -(-values.shape[2] // MOST_CHECKED_PARAMETERS)]).r_hat
    if not (r_hats <= GREATEST_R_HAT).all():
        advice = "take more warmup and draws, and check that the function is a log density and not its negative"
        warn_unconverged(f"the chains have not mixed (R-hat {r_hats.max():.2f}): {advice}")


def tree_of(layout: Layout, values: Array, statistics: dict[str, Array], gradients: int) -> Any:
    import xarray

    def dataset(arrays: dict[str, Array]) -> xarray.Dataset:
        axes = {
            name: ("chain", "draw", *(f"{name}_dim_{axis}" for axis in range(array.ndim - 2)))
            for name, array in arrays.items()
        }
        sizes = {axis: size for name, array in arrays.items() for axis, size in zip(axes[name], array.shape)}
        attributes = {
            "inference_library": "incerta",
            "inference_library_version": _core.version,
            "gradients": gradients,
        }
        variables = {name: (axes[name], array) for name, array in arrays.items()}
        return xarray.Dataset(variables, {axis: np.arange(size) for axis, size in sizes.items()}, attributes)

    groups = {"posterior": dataset(layout.named(values)), "sample_stats": dataset(statistics)}
    # Python 3.10 and 3.11 have no later ArviZ, and this one plots only its own container.
    if any(found.version.startswith("0.") for found in metadata.distributions(name="arviz")):
        return import_module("arviz").InferenceData(**groups)
    return xarray.DataTree.from_dict(groups)


def estimate_evidence(
    log_density: Any,
    initial: Position,
    *,
    scale: Array = 1.0,
    args: tuple[Any, ...] = (),
    vectorized: bool = False,
    seed: int = 0,
    progress: Progress = None,
) -> Evidence:
    """The logarithm of the integral of exp(log_density), by sequential Monte Carlo.

    That is the log marginal likelihood, if the function is the log prior plus the log likelihood with all their
    constants. The chains start from a Gaussian about `initial` of this `scale`, which should cover the posterior. The
    other arguments are those of `sample`.
    """
    density = density_of(log_density, initial, args, vectorized)
    centre = density.layout.start
    scale = host_numbers(scale, "scale", 1)
    options = {
        "centre": centre,
        "scale": np.repeat(scale, len(centre)) if len(scale) == 1 else scale,
        "seed": seed,
        "progress": Reporter("annealing", progress),
    }
    run = _core.evidence_float64 if density.dtype == "float64" else _core.evidence_float32
    evidence = Evidence(**run(density.pool, density.callback, len(centre), options))
    if not evidence.reliable:
        warn_unconverged("the runs disagree, so the evidence is probably too low")
    return evidence
