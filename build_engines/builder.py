"""Compilation of one engine."""

from build_engines.graph import Precision, prepared
from build_engines.library import BuildError, Library

MAX_BATCH = 32
OPTIONS = f"batch 1, 1, {MAX_BATCH}; TF32 off"  # part of the cache key: change it with `build`


def build(library: Library, graph: bytes, precision: Precision) -> bytes:
    trt = library.trt
    try:
        builder = trt.Builder(library.logger)
    except (RuntimeError, TypeError) as error:  # what the bindings make of a null pointer
        raise BuildError(library.failure(f"{library.name} cannot start")) from error
    network = builder.create_network(0)
    parser = trt.OnnxParser(network, library.logger)
    if not parser.parse(prepared(graph, precision)):
        errors = "; ".join(str(parser.get_error(i)) for i in range(parser.num_errors))
        raise BuildError(library.failure(f"the graph does not parse: {errors}"))

    config = builder.create_builder_config()
    config.clear_flag(trt.BuilderFlag.TF32)
    profile = builder.create_optimization_profile()
    for index in range(network.num_inputs):
        tensor = network.get_input(index)
        item = tuple(tensor.shape)[1:]
        # Tuned for one picture: the node analyses each as it arrives.
        profile.set_shape(tensor.name, (1, *item), (1, *item), (MAX_BATCH, *item))
    if not profile or config.add_optimization_profile(profile) < 0:
        raise BuildError(library.failure("the input shapes were refused"))

    engine = builder.build_serialized_network(network, config)
    if engine is None:
        raise BuildError(library.failure("the engine did not build"))
    return bytes(engine)
