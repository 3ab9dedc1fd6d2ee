# Built by deploy/build-image, which supplies the context.
ARG BASE
FROM ${BASE} AS python
USER root
RUN python3 -c 'import ensurepip' 2>/dev/null || { \
      apt-get update && \
      DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends python3-venv && \
      rm -rf /var/lib/apt/lists/*; }

# A stage of its own, so that the host's certificates and index settings stay out of the image.
FROM python AS packages
ARG PIP_INDEX_URL
COPY requirements.txt certificates.pem /tmp/
RUN python3 -m venv /opt/tensorboard && \
    /opt/tensorboard/bin/pip install --no-cache-dir --cert /tmp/certificates.pem -r /tmp/requirements.txt

FROM python
COPY --from=packages /opt/tensorboard /opt/tensorboard
ENV PATH=/opt/tensorboard/bin:$PATH
# The root is read-only at run time, and without .pyc files a start takes three times as long.
RUN python3 -c 'import tensorboard.main, werkzeug.serving'
