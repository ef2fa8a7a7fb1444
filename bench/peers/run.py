"""Times the peers of the workload that is named as the argument. Prints a JSON line for each time."""

import sys

from generation import generation
from markov import markov
from models import compare
from pagerank import pagerank
from posteriors import em, nuts
from predict import predict
from ranks_file import file
from reductions import entropy, variance
from rules import fuzzy

FAMILIES = {
    family.__name__: family
    for family in (entropy, variance, predict, nuts, em, compare, pagerank, file, markov, generation, fuzzy)
}

if __name__ == "__main__":
    FAMILIES[sys.argv[1].split("/")[0]](sys.argv[1])
