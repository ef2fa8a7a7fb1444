"""Times the peers of the workloads named as arguments. Prints a JSON line for each time."""

import sys
import traceback

import torch
from generation import generation
from models import compare
from pagerank import pagerank
from posteriors import em, nuts
from predict import predict
from ranks_file import file
from reductions import entropy, variance
from rules import fuzzy

FAMILIES = {
    family.__name__: family
    for family in (entropy, variance, predict, nuts, em, compare, pagerank, file, generation, fuzzy)
}

if __name__ == "__main__":
    for workload in sys.argv[1:]:
        if workload.split("/")[0] not in FAMILIES:
            continue
        try:
            FAMILIES[workload.split("/")[0]](workload)
        except Exception:  # The other workloads are still worth their time, and the table shows the gap.
            traceback.print_exc()
        torch.cuda.empty_cache()
