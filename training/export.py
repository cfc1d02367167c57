"""From a PyTorch network to a model folder that the node can load, and back."""

import hashlib
import warnings

import cv2
import numpy as np
import onnx
import torch
from torch import nn

from dicom_node.inference.bundle import (
    GRAPH,
    INPUT,
    MANIFEST,
    REFERENCE,
    TABLES,
    Bundle,
    Contrast,
    Manifest,
    Tables,
)
from dicom_node.inference.model import Tensor
from training.data.cases import DataError
from training.loop import Run

OPSET = 18


def export(
    network: nn.Module,
    name: str,
    size: int,
    contrast: Contrast,
    outputs: dict[str, list[str]],
    run: Run,
    recipe: dict[str, str],
    start: Bundle | None = None,
) -> Bundle:
    # What the starting model has seen is not left out, whatever this run saw.
    left_out = [
        s for s in run.leave_out if not start or s in start.manifest.training["left_out"].split()
    ]
    network = network.cpu().eval()
    phantoms = _phantoms(size)
    example = torch.from_numpy(phantoms)
    with warnings.catch_warnings(action="ignore"):
        # Unfolded, the graph keeps every parameter under its own name: see `load_weights`.
        torch.onnx.export(
            network,
            (example,),
            run.folder / GRAPH,
            input_names=[INPUT],
            output_names=list(outputs),
            dynamic_axes={tensor: {0: "batch"} for tensor in (INPUT, *outputs)},
            opset_version=OPSET,
            do_constant_folding=False,
            dynamo=False,
        )
    with torch.no_grad():
        results = network(example)
    results = results if isinstance(results, tuple) else (results,)
    reference = {key: result.numpy() for key, result in zip(outputs, results, strict=True)}
    np.savez_compressed(
        run.folder / REFERENCE, allow_pickle=False, **{INPUT: phantoms}, **reference
    )
    sha256 = hashlib.sha256((run.folder / GRAPH).read_bytes()).hexdigest()
    manifest = Manifest(
        name=name,
        version=sha256[:8],
        sha256=sha256,
        size=size,
        contrast=contrast,
        outputs=outputs,
        training=recipe | {"seed": str(run.seed), "left_out": " ".join(left_out)},
    )
    return write_manifest(Bundle(run.folder, manifest))


def with_tables(bundle: Bundle, tables: Tables, thresholds: dict[str, float]) -> Bundle:
    """The version then stands for graph, tables and thresholds together."""
    np.savez_compressed(bundle.folder / TABLES, allow_pickle=False, **tables)
    sha256 = hashlib.sha256((bundle.folder / TABLES).read_bytes()).hexdigest()
    version = hashlib.sha256(repr((bundle.manifest.sha256, sha256, thresholds)).encode())
    changes = {
        "tables_sha256": sha256,
        "thresholds": thresholds,
        "version": version.hexdigest()[:8],
    }
    return write_manifest(Bundle(bundle.folder, bundle.manifest.model_copy(update=changes)))


def write_manifest(bundle: Bundle) -> Bundle:
    (bundle.folder / MANIFEST).write_text(bundle.manifest.model_dump_json(indent=2) + "\n")
    return bundle


def load_weights(network: nn.Module, bundle: Bundle, prefix: str = "") -> None:
    """Read the weights back from the graph, so that a shipped model can be trained further."""
    graph = onnx.load_from_string(bundle.graph()).graph
    weights = {t.name: torch.tensor(onnx.numpy_helper.to_array(t)) for t in graph.initializer}
    # The exporter stores equal tensors once.
    for node in graph.node:
        if node.op_type == "Identity" and node.input[0] in weights:
            weights[node.output[0]] = weights[node.input[0]]
    weights = {name.removeprefix(prefix): tensor for name, tensor in weights.items()}
    if network.load_state_dict(weights, strict=False).missing_keys:
        raise DataError(f"{bundle.folder} holds another network than this method trains")


def _phantoms(size: int) -> Tensor:
    """Two drawn chests. Reference inputs ship with the model, so they show no patient."""
    pictures = np.zeros((2, 1, size, size), np.uint8)
    for picture, heart in zip(pictures[:, 0], (0.15, 0.22), strict=True):
        for x, y, width, height, grey in (
            (0.5, 0.6, 0.49, 0.62, 150),
            (0.29, 0.5, 0.16, 0.38, 45),
            (0.71, 0.5, 0.16, 0.38, 45),
            (0.56, 0.68, heart, 0.16, 200),
            (0.5, 1.0, 0.46, 0.22, 225),
        ):
            centre = round(x * size), round(y * size)
            axes = round(width * size), round(height * size)
            cv2.ellipse(picture, centre, axes, 0, 0, 360, (grey,), cv2.FILLED)
        picture[:] = cv2.GaussianBlur(picture, (0, 0), size / 128)
    return pictures.astype(np.float32) / np.float32(255)
