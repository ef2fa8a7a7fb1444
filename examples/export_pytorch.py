"""Trains a small PyTorch ensemble, and exports its weights as draws for network.cpp.

python export_pytorch.py draws.f32 && incerta-example-network draws.f32
Both print the same table.
"""

import sys

import torch
from torch import nn


def train_member(x: torch.Tensor, y: torch.Tensor) -> nn.Module:
    net = nn.Sequential(nn.Linear(1, 16), nn.Tanh(), nn.Linear(16, 2))
    optimizer = torch.optim.Adam(net.parameters(), lr=0.02)
    for _ in range(500):
        mean, log_variance = net(x).unbind(1)
        optimizer.zero_grad()
        nn.functional.gaussian_nll_loss(mean, y, log_variance.exp()).backward()
        optimizer.step()
    return net


def main() -> None:
    torch.manual_seed(0)
    x = torch.linspace(-2, 2, 200).unsqueeze(1)
    y = torch.sin(2 * x[:, 0]) + 0.1 * torch.randn(200)
    ensemble = [train_member(x, y) for _ in range(8)]

    # This is the whole export: a row of float32 per draw.
    draws = torch.stack([nn.utils.parameters_to_vector(net.parameters()) for net in ensemble])
    draws.detach().cpu().float().numpy().tofile(sys.argv[1])

    with torch.no_grad():
        for probe in (-4.0, -2.0, 0.0, 2.0, 4.0):
            mean, log_variance = torch.stack([net(torch.tensor([probe])) for net in ensemble]).unbind(1)
            noise, ignorance = log_variance.exp().mean(), mean.var(correction=0)
            print(f"x = {probe:2.0f}: mean {mean.mean():8.5f}, aleatoric {noise:.5f}, epistemic {ignorance:.5f}")


if __name__ == "__main__":
    main()
