"""ONNX graphs to TensorRT engines, with a cache. One code path serves TensorRT and TensorRT-RTX."""
