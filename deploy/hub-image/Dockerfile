# Built by deploy/build-hub-images, which supplies the context.
# The program comes last in each image, so that a new one costs one layer.
ARG BASE
FROM ${BASE} AS libraries
USER root
ARG DEPENDS
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get satisfy -y --no-install-recommends "$DEPENDS" && \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb && \
    install -d -m 1777 /var/lib/tbhub
# The default state_dir then lies in a volume that any user can write to, under a read-only root too.
ENV XDG_STATE_HOME=/var/lib
VOLUME /var/lib/tbhub
ENTRYPOINT ["/usr/bin/tbhub"]

FROM libraries AS master
# A number, so that Kubernetes can tell that it is not root; and not one that boards or jobs run as.
USER 65532:65532
CMD ["master", "--config", "/etc/tbhub/master.yaml"]
COPY tbhub /usr/bin/tbhub

FROM libraries AS agent
RUN apt-get update && \
    DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends nftables && \
    rm -rf /var/lib/apt/lists/* /var/cache/apt/archives/*.deb
COPY rclone /usr/bin/rclone
USER 65532:65532
CMD ["agent", "--config", "/etc/tbhub/agent.yaml"]
COPY tbhub /usr/bin/tbhub
