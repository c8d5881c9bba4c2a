# One image for the head and for CPU and GPU workers. From the repository's root:
#   docker build --file cluster/Dockerfile --tag dream .
# torch brings its CUDA libraries; the host supplies the driver.
FROM python:3.11-slim-bookworm

# KubeRay's health checks use wget, and torch compiles some GPU kernels at run time.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends gcc libc6-dev procps wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 dream

WORKDIR /opt/dream
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt torch==2.13.0
COPY pyproject.toml README.md LICENSE ./
COPY dream dream
# MLflow needs boto3 to keep artifacts in S3.
RUN pip install --no-cache-dir --constraint constraints.txt '.[documents]' boto3 \
    && rm -rf build dream dream.egg-info

# Where Kubernetes mounts the host's driver. NVIDIA's own images set the same.
ENV LD_LIBRARY_PATH=/usr/local/nvidia/lib:/usr/local/nvidia/lib64 \
    PATH=$PATH:/usr/local/nvidia/bin \
    NVIDIA_DRIVER_CAPABILITIES=compute,utility

# Index shards and uploads wait in temporary files, and /tmp may be memory. Ray's logs stay there.
ENV TMPDIR=/var/tmp \
    RAY_TMPDIR=/tmp

ENV HOME=/home/dream \
    RAY_AUTH_MODE=token \
    RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL=disabled \
    RAY_DISABLE_FAILURE_SIGNAL_HANDLER=1 \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI= \
    ORT_DISABLE_TELEMETRY=1 \
    HF_HUB_DISABLE_TELEMETRY=1

USER 1000
WORKDIR /home/dream
COPY jobs jobs

# Without this file a Ray head asks the clouds' metadata addresses where it is.
RUN echo '{}' > ray_bootstrap_config.yaml

# Java, spaCy's model and the default models, so that a new pod downloads nothing.
RUN dream setup

CMD ["dream", "doctor"]
