FROM debian:trixie-slim
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates git python3-venv @PACKAGES@ \
    && rm -rf /var/lib/apt/lists/*
RUN python3 -m venv /opt/python && /opt/python/bin/pip install --no-cache-dir @PYTHON_PACKAGES@
ENV PATH=/opt/python/bin:$PATH
WORKDIR /app
