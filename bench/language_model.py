"""Compares the `entropy` command with a float64 oracle on distilgpt2's logits, in three types, and times both.

python language_model.py build/release/bin/incerta
It needs torch, transformers and safetensors, and downloads the weights of distilbert/distilgpt2.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

MODEL = "distilbert/distilgpt2"
DRAWS = 8
TOKENS = 256


def dropout_logits(rate: float) -> torch.Tensor:
    """[draws, tokens, vocabulary], for the start of the project's licence."""
    text = " ".join((Path(__file__).parents[1] / "LICENSE").read_text().split())
    tokens = AutoTokenizer.from_pretrained(MODEL)(text, return_tensors="pt", truncation=True, max_length=TOKENS)
    model = AutoModelForCausalLM.from_pretrained(MODEL, resid_pdrop=rate, embd_pdrop=rate, attn_pdrop=rate).train()
    with torch.no_grad():
        return torch.cat([model(**tokens).logits for _ in range(DRAWS)])


def split(logits: torch.Tensor) -> torch.Tensor:
    logs = logits.log_softmax(-1)
    mean = logs.exp().mean(0)
    return torch.stack([-mean * mean.log(), -(logs.exp() * logs).mean(0), (logs.exp() * (logs - mean.log())).mean(0)])


def main() -> None:
    torch.manual_seed(0)
    print("| Dropout | Type | Total | Aleatoric | Epistemic | The command | torch, in memory |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as folder:
        draws, results = Path(folder, "draws.safetensors"), Path(folder, "split.npy")
        for rate in (0.1, 1e-5):
            exact = dropout_logits(rate)
            for name in ("float32", "float16", "bfloat16"):
                logits = exact.to(getattr(torch, name))
                save_file({"logits": logits}, draws)
                start = time.perf_counter()
                subprocess.run(
                    [sys.argv[1], "entropy", draws, "--logits", "-o", results], check=True, capture_output=True
                )
                middle = time.perf_counter()
                for part in logits.split(4, 1):
                    chances = part.float().softmax(-1)
                    _ = torch.special.entr(chances.mean(0)).sum(-1) - torch.special.entr(chances).sum(-1).mean(0)
                end = time.perf_counter()
                want = torch.cat([split(part.double()).sum(-1) for part in logits.split(16, 1)], 1).T.numpy()
                errors = " | ".join(f"{error:.0e}" for error in np.abs(np.load(results) / want - 1).max(0))
                times = " | ".join(f"{1e3 * seconds:.0f} ms" for seconds in (middle - start, end - middle))
                print(f"| {rate:g} | {name} | {errors} | {times} |")


if __name__ == "__main__":
    main()
