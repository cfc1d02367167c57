"""The configuration: a TOML file, overridden by `DICOM_NODE_*` environment variables."""

from dicom_node.config.loading import ConfigError, load_config
from dicom_node.config.network import (
    DEFAULT_OUTPUTS,
    AnyDestination,
    Destination,
    DicomWeb,
    Http,
    Listener,
    Output,
    SrClass,
    Web,
    WebDestination,
)
from dicom_node.config.settings import Config, Inference, Limits, Rule, Thresholds, cores

__all__ = [
    "DEFAULT_OUTPUTS",
    "AnyDestination",
    "Config",
    "ConfigError",
    "Destination",
    "DicomWeb",
    "Http",
    "Inference",
    "Limits",
    "Listener",
    "Output",
    "Rule",
    "SrClass",
    "Thresholds",
    "Web",
    "WebDestination",
    "cores",
    "load_config",
]
