FROM python:3.11-slim

# LightGBM needs OpenMP.
RUN apt-get update \
    && apt-get install -y --no-install-recommends libgomp1 \
    && rm -rf /var/lib/apt/lists/*

COPY . /src
RUN pip install --no-cache-dir -c /src/constraints.txt /src \
    && rm -rf /src \
    && useradd --create-home --uid 1000 whoknows \
    && install -d -o whoknows /workspace /home/whoknows/.prefect

ENV DO_NOT_TRACK=1 \
    PREFECT_SERVER_ANALYTICS_ENABLED=false \
    WHOKNOWS_WORKSPACE=/workspace

USER whoknows
WORKDIR /home/whoknows
CMD ["whoknows", "--help"]
