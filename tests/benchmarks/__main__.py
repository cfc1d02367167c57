"""The benchmarks, as Markdown. Run them on an idle machine: python -m tests.benchmarks [NAME...]"""

import os
import sys
import tempfile
from pathlib import Path

from tests.benchmarks import commands, computing, gpu, receiving, results, scale

BENCHMARKS = {
    "receiving": receiving.receiving,
    "radiographs": results.radiographs,
    "ct": results.ct,
    "throughput": results.throughput,
    "commands": commands.commands,
    "interfaces": commands.interfaces,
    "ledger": scale.full_ledger,
    "cluster": scale.cluster_costs,
    "radiomics": computing.radiomic_features,
    "training": computing.epoch,
    "gpu": gpu.models,
}

os.environ["TCP_NODELAY"] = "1"  # DCMTK and Orthanc read this
if unknown := set(sys.argv[1:]) - set(BENCHMARKS):
    sys.exit(f"there is no benchmark {unknown.pop()}: choose from {', '.join(BENCHMARKS)}")
for name in sys.argv[1:] or BENCHMARKS:
    with tempfile.TemporaryDirectory() as folder:
        print(BENCHMARKS[name](Path(folder)), flush=True)
