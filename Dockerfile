# The images of the Docker sandbox. lab-ci embeds this file and builds it; no plugin code runs during a build.
ARG BASE_IMAGE=node:22-bookworm-slim
ARG PARENT=toolchain

FROM ${BASE_IMAGE} AS toolchain
USER root
# A build may fetch a later Node.js, which needs libatomic from version 25.
RUN { command -v git && command -v rg; } \
    || { apt-get update \
        && apt-get install -y --no-install-recommends ca-certificates git libatomic1 ripgrep \
        && rm -rf /var/lib/apt/lists/*; }
RUN echo 'lab:x:10001:10001::/lab/home:/bin/bash' >>/etc/passwd \
    && echo 'lab:x:10001:' >>/etc/group \
    && mkdir -p /lab/home /lab/work

# One more layer on PARENT: a host, or the agent.
FROM ${PARENT} AS layer
COPY . /opt/lab/

# Only for a build whose install scripts compile native code.
FROM ${PARENT} AS compiler
RUN apt-get update \
    && apt-get install -y --no-install-recommends g++ make python3 \
    && rm -rf /var/lib/apt/lists/*
