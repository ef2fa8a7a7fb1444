"""One GA generation: binary tournaments, uniform crossover, mutation at 1 / genes, and the fitness.

Both peers are tuned by hand, well past what GA libraries do: crossover masks come from raw random words, and only the
genes that mutate draw numbers. The JAX form also packs 32 bits to a word.
"""

import math
from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import torch
from common import best_seconds, device_of, report
from frameworks import wait

BITS, REALS, BOUND, STEP = 1024, 128, 5.12, 0.512
MOST_MUTATIONS = 8  # More has a probability of 1e-6.
ITEMS = np.array([[1 + i * 7919 % 1000, 1 + i * 104729 % 997] for i in range(BITS)], np.float32)
Step = Callable[[], Any]


def jax_bits_of(words: Any) -> Any:
    return (words[..., None] >> jnp.arange(32, dtype=jnp.uint32) & 1).reshape(len(words), -1)


def jax_fitness(problem: str, genomes: Any) -> Any:
    if problem == "onemax":
        return jax.lax.population_count(genomes).sum(1)
    if problem == "knapsack":
        value, weight = (jax_bits_of(genomes).astype(jnp.float32) @ ITEMS).T
        return value - 10 * jnp.maximum(weight - 250_000, 0)
    return (10 * jnp.cos(math.tau * genomes) - 10 - genomes**2).sum(1)


def jax_children(key: Any, genomes: Any, fitness: Any, genes: int) -> Any:
    size = len(genomes)
    for_rivals, for_mask, for_sites, for_count, for_steps = jax.random.split(key, 5)
    left, right = jax.random.randint(for_rivals, (2, 2, size), 0, size)
    winners = jnp.where(fitness[left] < fitness[right], right, left)
    mother, father = genomes[winners[0]], genomes[winners[1]]
    mask = jax.random.bits(for_mask, (size, genes // 32))
    exactly = [math.comb(genes, k) * genes**-k * (1 - 1 / genes) ** (genes - k) for k in range(MOST_MUTATIONS)]
    active = jax.random.uniform(for_count, (size, 1)) > np.cumsum(exactly, dtype=np.float32)
    sites = jax.random.bits(for_sites, active.shape) % genes
    if genes == REALS:
        steps = STEP * active * jax.random.normal(for_steps, active.shape)
        children = jnp.where(jax_bits_of(mask), mother, father).at[jnp.arange(size)[:, None], sites].add(steps)
        return children.clip(-BOUND, BOUND)
    children = father ^ (mask & (mother ^ father))
    flips = active.astype(jnp.uint32) << sites % 32
    for k in range(MOST_MUTATIONS):
        children ^= jnp.where(sites[:, k, None] // 32 == jnp.arange(32, dtype=jnp.uint32), flips[:, k, None], 0)
    return children


def jax_stepper(problem: str, size: int) -> Step:
    genes = REALS if problem == "rastrigin" else BITS

    @jax.jit
    def advance(key: Any, genomes: Any, fitness: Any) -> tuple[Any, Any, Any]:
        key, now = jax.random.split(key)
        children = jax_children(now, genomes, fitness, genes)
        return key, children, jax_fitness(problem, children)

    key = jax.random.key(0)
    if genes == REALS:
        first = jax.random.uniform(key, (size, genes), minval=-BOUND, maxval=BOUND)
    else:
        first = jax.random.bits(key, (size, genes // 32))
    state = [key, first, jax_fitness(problem, first)]

    def step() -> Any:
        state[:] = advance(*state)
        return state[2]

    return step


def torch_rastrigin_stepper(size: int, device: str) -> Step:
    def score(x: torch.Tensor) -> torch.Tensor:
        return (math.tau * x).cos_().mul_(10).addcmul_(x, x, value=-1).sum(1) - 10 * REALS

    # Looking up a random byte here gives eight booleans at once.
    byte_bits = torch.arange(256, device=device)[:, None] >> torch.arange(8, device=device) & 1
    booleans = byte_bits.bool().view(torch.int64).squeeze(1)
    first = torch.empty(size, REALS, device=device).uniform_(-BOUND, BOUND)
    state = [first, score(first)]
    counts = np.random.default_rng(0)

    def step() -> torch.Tensor:
        genomes, fitness = state
        left, right = torch.randint(size, (2, 2, size), device=device)
        mother, father = (genomes.index_select(0, w) for w in torch.where(fitness[left] < fitness[right], right, left))
        words = torch.empty(size * REALS // 64, dtype=torch.int64, device=device).random_(-(2**63), None)
        mask = booleans.index_select(0, words.view(torch.uint8).int()).view(torch.bool).view(size, REALS)
        children = torch.where(mask, mother, father)
        sites = torch.randint(size * REALS, (int(counts.binomial(size * REALS, 1 / REALS)),), device=device)
        children.put_(sites, torch.normal(children.take(sites), STEP).clamp_(-BOUND, BOUND))
        state[:] = children, score(children)
        return state[1]

    return step


def race(workload: str, peer: str, step: Step) -> None:
    def ten_generations() -> None:
        jax.block_until_ready([step() for _ in range(10)])
        wait(device_of(workload))

    before = float(step().max())
    seconds = best_seconds(ten_generations) / 10
    if not float(step().max()) > before:
        raise RuntimeError(f"{peer} made no progress on {workload}")
    report(workload, peer, seconds)


def generation(workload: str) -> None:
    device, problem = workload.split("/")[1:]
    size = 16_384 if device == "cpu" else 2**20
    with jax.default_device(jax.devices(device)[0]):
        race(workload, "JAX", jax_stepper(problem, size))
    if problem == "rastrigin":
        race(workload, "torch", torch_rastrigin_stepper(size, device))
