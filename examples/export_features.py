"""Trains a head on a pretrained ResNet-18 for six of scikit-learn's ten digits, and exports it for last_layer.cpp.

python export_features.py digits.npz && incerta-example-last_layer digits.npz
It needs timm and scikit-learn, and downloads the weights of timm/resnet18.a1_in1k.
"""

import sys

import numpy as np
import timm
import torch
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression

KNOWN_CLASSES = 6
TRAINING_POINTS = 500


def main() -> None:
    digits = load_digits()
    images = torch.tensor(digits.images / 8 - 1, dtype=torch.float32)[:, None].expand(-1, 3, -1, -1)
    body = timm.create_model("resnet18.a1_in1k", pretrained=True, num_classes=0).eval()
    with torch.no_grad():
        batches = [body(torch.nn.functional.interpolate(batch, 112, mode="bilinear")) for batch in images.split(64)]
    features = torch.cat(batches).numpy()

    is_known = digits.target < KNOWN_CLASSES
    train, test = np.split(np.flatnonzero(is_known), [TRAINING_POINTS])
    head = LogisticRegression(max_iter=1000).fit(features[train], digits.target[train])
    np.savez(
        sys.argv[1],
        weights=head.coef_,
        biases=head.intercept_,
        train=features[train],
        test=np.concatenate([features[test], features[~is_known]]),
        labels=digits.target[test],
    )


if __name__ == "__main__":
    main()
