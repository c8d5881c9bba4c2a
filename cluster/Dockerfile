# One image for the head and for CPU and GPU workers. From the repository's root:
#   docker build --file cluster/Dockerfile --tag dream .
# torch brings its CUDA libraries; the host supplies the driver.
FROM python:3.11-slim-bookworm

# KubeRay's health checks use wget.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends procps wget \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --create-home --uid 1000 dream

WORKDIR /opt/dream
COPY constraints.txt ./
RUN pip install --no-cache-dir --constraint constraints.txt torch==2.13.0
COPY pyproject.toml README.md LICENSE ./
COPY dream dream
RUN pip install --no-cache-dir --constraint constraints.txt '.[documents]' \
    && rm -rf build dream dream.egg-info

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
