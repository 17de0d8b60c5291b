# From the repository root: docker build --file infra/Dockerfile --tag g2t .

FROM python:3.11-slim-bookworm AS base
# The id of the AWS image's login user, who owns the files that `ray up` mounts.
RUN useradd --create-home --uid 1000 g2t
COPY infra/constraints.txt /etc/g2t/constraints.txt
# g2t_platform/utils/telemetry.py, for the servers that never import it.
ENV RAY_USAGE_STATS_ENABLED=0 \
    RAY_USAGE_STATS_REPORT_URL="" \
    MLFLOW_DISABLE_TELEMETRY=true \
    MLFLOW_MODEL_CATALOG_URI="" \
    HF_HUB_DISABLE_TELEMETRY=1 \
    DISABLE_SAFETENSORS_CONVERSION=1


# The tracking server of compose.yaml.
FROM base AS mlflow
RUN pip install --no-cache-dir --constraint /etc/g2t/constraints.txt \
    boto3 mlflow Flask-WTF psycopg2-binary
USER 1000
WORKDIR /home/g2t


# A Ray node, with or without a GPU: PyTorch's wheel brings the CUDA libraries.
FROM base AS node
# Java is for METEOR, ssh and rsync for `ray up`, and wget for KubeRay's probes.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends default-jre-headless openssh-client rsync wget \
    && rm -rf /var/lib/apt/lists/*
# Gigabytes that need not be fetched again when the source changes.
RUN pip install --no-cache-dir --constraint /etc/g2t/constraints.txt torch
RUN --mount=type=bind,target=/source \
    pip install --no-cache-dir --constraint /etc/g2t/constraints.txt '/source[meteor]'
USER 1000
WORKDIR /home/g2t
COPY jobs jobs
COPY infra/announce_size.py infra/
# Without this file, a head probes the clouds' metadata addresses.
RUN echo '{}' > ray_bootstrap_config.yaml
# Docker would give them to root when `ray up` mounts something inside.
RUN mkdir .config .ray
# By default `ray job stop` allows three seconds, too few to end many runs in MLflow.
ENV RAY_JOB_STOP_WAIT_TIME_S=30
# The directory is where GKE mounts the GPU's driver.
ENV G2T_PROFILE=paper \
    LD_LIBRARY_PATH=/usr/local/nvidia/lib64
CMD ["g2t", "--help"]
