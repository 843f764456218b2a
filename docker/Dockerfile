# Spark and mscspark, for docker/compose.yaml and for Kubernetes. From the repository's root:
#   docker build -f docker/Dockerfile -t mscspark .
FROM python:3.11-slim-bookworm

RUN apt-get update \
    && apt-get install --yes --no-install-recommends openjdk-17-jre-headless procps tini \
    && rm -rf /var/lib/apt/lists/*

WORKDIR /opt/mscspark
COPY pyproject.toml README.md LICENSE* source/
COPY mscspark source/mscspark
RUN pip install --no-cache-dir ./source \
    && rm -rf source \
    && ln -s "$(find_spark_home.py)" /opt/spark \
    && useradd --uid 185 --create-home spark
COPY conf conf
COPY jobs jobs
COPY docker/entrypoint.sh entrypoint.sh

ENV SPARK_HOME=/opt/spark
USER 185
WORKDIR /home/spark
ENTRYPOINT ["tini", "--", "/opt/mscspark/entrypoint.sh"]
CMD ["mscspark", "--help"]
