# Build from the repository's root: docker build -f deploy/Dockerfile -t judgeflow .
FROM python:3.12-slim

COPY . /opt/judgeflow
RUN pip install --no-cache-dir /opt/judgeflow \
    && useradd --create-home --uid 1000 judgeflow

ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    PREFECT_SERVER_UI_STATIC_DIRECTORY=/home/judgeflow/ui \
    JUDGEFLOW_PROJECT=/project

USER 1000
WORKDIR /project
CMD ["prefect", "worker", "start", "--pool", "judgeflow", "--type", "process"]
