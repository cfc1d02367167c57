# From the repository's root: docker build -f deploy/container/gpu.Dockerfile -t dicom-node:gpu .
# pycuda is compiled against the CUDA toolkit, which the image that runs does not need.
FROM nvidia/cuda:13.0.1-devel-ubuntu24.04 AS build
RUN apt-get update && apt-get install --yes --no-install-recommends python3-dev python3-venv
COPY . /source
RUN python3 -m venv /opt/dicom-node \
    && /opt/dicom-node/bin/pip install --no-cache-dir '/source[cluster,gpu]'

FROM nvidia/cuda:13.0.1-runtime-ubuntu24.04
RUN apt-get update && apt-get install --yes --no-install-recommends python3 \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /opt/dicom-node /opt/dicom-node
RUN useradd --uid 10104 --user-group --home-dir /var/lib/dicom-node --create-home dicom-node
ENV PATH=/opt/dicom-node/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    DICOM_NODE_DATA_DIR=/var/lib/dicom-node/data \
    DICOM_NODE_INFERENCE__BACKEND=tensorrt
USER 10104:10104
# Every command finds dicom-node.toml here.
WORKDIR /etc/dicom-node
VOLUME /var/lib/dicom-node
EXPOSE 11112 8080
# The first start builds the engines.
HEALTHCHECK --start-period=30m CMD ["dicom-node", "status", "--check", "--json"]
ENTRYPOINT ["dicom-node"]
CMD ["serve"]
