"""Fine-tuning a ResNet from ImageNet weights, on a GPU where there is one."""

import hashlib
import math
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from safetensors.torch import load_file
from torch import nn

from labelshift.arrays import Floats
from labelshift.errors import InputError
from labelshift.training.dataset import Dataset, Predictions, Progress, Rows
from labelshift.training.resnet import resnet

_EPOCHS = 3
_BATCH = 128
_PEAK_RATE = 2e-3
_SIDE = 32


def fine_tune(
    dataset: Dataset, epochs: int | None, seed: int, progress: Progress, *, depth: int
) -> Predictions:
    """Train on images (n_rows, 1 or 3, height, width) of bytes, and score the held-out rows."""
    epochs = epochs or _EPOCHS
    repository = f"timm/resnet{depth}.a1_in1k"
    weights = _download_weights(repository)
    device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
    torch.manual_seed(seed)
    network = resnet(depth, len(dataset.class_names))
    body = {name: w for name, w in load_file(weights).items() if not name.startswith("fc.")}
    network.load_state_dict(network.state_dict() | body)
    _train(network.to(device), dataset.train, epochs, device, progress)
    provenance = {
        "model": f"ResNet{depth}",
        "training": f"Fine-tuned from the ImageNet weights {repository} for {epochs} epochs at "
        f"{_SIDE} x {_SIDE} pixels: AdamW, batches of {_BATCH}, a one-cycle rate that peaks at "
        f"{_PEAK_RATE}, no augmentation.",
        "initial_weights_sha256": hashlib.sha256(weights.read_bytes()).hexdigest(),
        "software": f"torch {torch.__version__} on the {'GPU' if device.type == 'cuda' else 'CPU'}",
    }
    val, test = (_logits(network, rows, device) for rows in (dataset.validation, dataset.test))
    return Predictions(val, test, provenance)


def _download_weights(repository: str) -> Path:
    try:
        return Path(hf_hub_download(repository, "model.safetensors"))
    except Exception as error:  # The hub client passes on its HTTP library's own exceptions.
        raise InputError(
            f"Cannot download the ImageNet weights {repository} from huggingface.co "
            f"({type(error).__name__}). Check the connection and try again."
        ) from error


def _inputs(images: torch.Tensor, device: torch.device) -> torch.Tensor:
    pixels = nn.functional.interpolate(images.to(device) / 255, size=_SIDE, mode="bilinear")
    return ((pixels - 0.45) / 0.225).expand(-1, 3, -1, -1)


def _train(
    network: nn.Module, rows: Rows, epochs: int, device: torch.device, progress: Progress
) -> None:
    images, labels = torch.tensor(rows.features), torch.tensor(rows.labels)
    n_batches = math.ceil(len(labels) / _BATCH)
    n_steps = epochs * n_batches
    optimizer = torch.optim.AdamW(network.parameters(), fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, _PEAK_RATE, total_steps=n_steps)
    network.train()
    for epoch in range(epochs):
        # Equal parts, since batch normalisation cannot take a last batch of one row.
        for step, batch in enumerate(torch.randperm(len(labels)).tensor_split(n_batches), start=1):
            logits = network(_inputs(images[batch], device))
            optimizer.zero_grad()
            nn.functional.cross_entropy(logits, labels[batch].to(device)).backward()
            optimizer.step()
            schedule.step()
            progress((epoch * n_batches + step) / n_steps)


def _logits(network: nn.Module, rows: Rows, device: torch.device) -> Floats:
    network.eval()
    with torch.inference_mode():
        batches = torch.tensor(rows.features).split(4 * _BATCH)
        return torch.cat([network(_inputs(batch, device)) for batch in batches]).cpu().numpy()
