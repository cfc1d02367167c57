"""Building TensorRT engines ahead of the node's first start."""

from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from build_engines.cache import EngineCache
from build_engines.library import load_library
from dicom_node.config import Inference
from dicom_node.inference.bundle import InferenceError, bundles
from dicom_node.inference.gpu import Gpu


def build_all(settings: Inference, *, rebuild: bool) -> Iterator[tuple[str, Path]]:
    """Yields what each engine was built for, and its file."""
    library, gpu = load_library(), None
    try:
        gpu = Gpu()
    except InferenceError:
        if not library.is_rtx:  # TensorRT-RTX alone builds without a GPU
            raise
    target = gpu.name if gpu else "no GPU"
    cache = EngineCache(settings.cache_dir, library, target, settings.precision)
    for bundle in bundles(settings.models):
        with gpu.current() if gpu else nullcontext():
            path = cache.engine(bundle.manifest.name, bundle.graph(), rebuild=rebuild)
        yield f"{library.name}, {settings.precision.upper()}, {target}", path
