# From the repository's root: docker build -f deploy/container/Dockerfile -t dicom-node .
FROM python:3.12-slim-bookworm AS build
COPY . /source
RUN python -m venv /opt/dicom-node \
    && /opt/dicom-node/bin/pip install --no-cache-dir '/source[cluster]'

FROM python:3.12-slim-bookworm
COPY --from=build /opt/dicom-node /opt/dicom-node
RUN useradd --uid 10104 --user-group --home-dir /var/lib/dicom-node --create-home dicom-node
ENV PATH=/opt/dicom-node/bin:$PATH \
    NUMBA_CACHE_DIR=/tmp/numba \
    DICOM_NODE_DATA_DIR=/var/lib/dicom-node/data
USER 10104:10104
# Every command finds dicom-node.toml here.
WORKDIR /etc/dicom-node
VOLUME /var/lib/dicom-node
EXPOSE 11112 8080
HEALTHCHECK --start-period=60s CMD ["dicom-node", "status", "--check", "--json"]
ENTRYPOINT ["dicom-node"]
CMD ["serve"]
