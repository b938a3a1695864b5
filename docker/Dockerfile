# One image for every service of a lab. The labs and the engine are mounted, not copied,
# so an edited lab needs no rebuild.
ARG BASE=debian:13-slim
FROM ${BASE}

# Each run makes its own cluster, so the package must not make one.
RUN mkdir -p /etc/postgresql-common \
    && echo "create_main_cluster = false" > /etc/postgresql-common/createcluster.conf \
    && apt-get update \
    && DEBIAN_FRONTEND=noninteractive apt-get install --yes --no-install-recommends \
        --option Dpkg::Options::=--force-confold \
        ca-certificates iproute2 nginx pgbouncer postgresql procps python3 python3-venv \
    && apt-get clean \
    && rm -rf /var/lib/apt/lists/*

ENV PATH=/opt/venv/bin:${PATH} LANG=C.UTF-8

# A worker's start-up is mostly imports, and takes twice as long without bytecode.
# pip compiles what it installs; compileall covers the standard library.
COPY requirements.txt /opt/requirements.txt
RUN python3 -m venv /opt/venv \
    && pip install --no-cache-dir --no-deps --requirement /opt/requirements.txt \
    && python -m compileall -q "$(python -c 'import sysconfig; print(sysconfig.get_path("stdlib"))')"
