# See docs/operator/kubernetes.md.

# For every pod, boards too: items like {name: registry-login}.
imagePullSecrets: []
# For the masters, the agent and the database.
imagePullPolicy: IfNotPresent

# With true, no pod names its user and group IDs, because the cluster assigns them. With auto, that holds on OpenShift.
assignedIds: auto

master:
  # This and the agent's are what deploy/build-hub-images builds.
  image: tbhub-master:latest
  replicas: 2
  # Seconds for which a stopping master serves on, while its Service lets go of it.
  shutdownDelay: 5
  # Any key of docs/reference/configuration.md. It wins over what the chart sets, and a list replaces the chart's.
  config: {}
  # A Secret with tls.crt, tls.key and ca.crt, for the name of the masters' Service. Without it, a Service of the
  # type ClusterIP takes plain HTTP, as from an ingress, and any other needs TLS under the cluster's own authority.
  tlsSecret: ""
  # Prometheus finds the masters by annotations, which carry no token. So direct callers from these ranges, which
  # should be the cluster's own, may read /metrics. That holds only with a Service of the type ClusterIP.
  metricsNetworks: [10.0.0.0/8, 100.64.0.0/10, 172.16.0.0/12, 192.168.0.0/16, "fc00::/7"]
  service:
    type: ClusterIP
    port: 8080
    annotations: {}
  resources:
    requests: {cpu: 100m, memory: 128Mi}
    limits: {memory: 1Gi}
  # For secrets, such as TBHUB_STORES_0_SECRET_KEY or TBHUB_OIDC_CLIENT_SECRET.
  env: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  podSecurityContext: {runAsUser: 65534, runAsGroup: 65534, fsGroup: 65534}
  nodeSelector: {}
  tolerations: []
  affinity: {}

agent:
  # Also that of each board's sidecar.
  image: tbhub-agent:latest
  # The release's name if empty.
  id: ""
  # Any key of docs/reference/configuration.md.
  config: {}
  serviceAccountAnnotations: {}
  resources:
    requests: {cpu: 50m, memory: 64Mi}
    limits: {memory: 1Gi}
  env: []
  extraVolumes: []
  extraVolumeMounts: []
  podAnnotations: {}
  # With an fsGroup, Kubernetes might change the group of the logs on the claims.
  podSecurityContext: {runAsUser: 65534, runAsGroup: 65534}
  nodeSelector: {}
  tolerations: []
  affinity: {}

boards:
  # What deploy/build-image builds. Under this name it is never pulled, so every node must have it.
  image: tbhub-tensorboard:latest
  # The release's if empty. Another must exist, and have the claims and pull secrets under the same names.
  namespace: ""
  # How many may run at once.
  limit: 1000
  # Claims that hold logs: items like {claim: ml-logs, path: /srv/ml}. Boards may show all of
  # them, unless master.config sets security.allowed_paths.
  volumes: []
  # A claim that many nodes can write, on which boards keep their copies of the logs while they sleep.
  cacheClaim: ""
  sidecarMemory: 512M
  # `metadata` and `spec`, without containers or volumes.
  podTemplate: {}

ingress:
  enabled: false
  className: ""
  host: ""
  # The path under which the host serves tbhub, such as /tb.
  path: /
  # Gives each board its own origin under this domain.
  boardDomain: ""
  # A certificate for the host and for *.boardDomain. The chart refuses an ingress that has no TLS.
  tlsSecret: ""
  annotations: {}
  # The ingress controller's addresses or ranges, whose X-Forwarded- headers count.
  trustedProxies: []

secrets:
  # A Secret of yours, with the keys admin-password, agent-token, agent-key and db-password.
  existingSecret: ""
  # Otherwise, those that are empty here are made up once.
  adminPassword: ""
  agentToken: ""
  agentKey: ""
  dbPassword: ""

database:
  # Yours, with no pooler between. If empty, the chart runs the one below.
  host: ""
  port: 5432
  name: tbhub
  user: tbhub
  # If empty, TLS is required of your database, and not used with the chart's own.
  sslMode: ""

postgresql:
  image: postgres:15
  storageClass: ""
  size: 10Gi
  resources:
    requests: {cpu: 100m, memory: 256Mi}
    limits: {memory: 2Gi}
  # The image's own user.
  podSecurityContext: {runAsUser: 999, runAsGroup: 999, fsGroup: 999, fsGroupChangePolicy: OnRootMismatch}
  nodeSelector: {}
  tolerations: []
  affinity: {}

networkPolicy:
  enabled: true
  # Where boards' pods may connect beside the agent and DNS: the object stores. The exceptions are
  # the clouds' metadata services. With claims alone, make it empty.
  boardEgress:
    - to:
        - ipBlock:
            cidr: 0.0.0.0/0
            except: [169.254.0.0/16, 100.100.100.200/32, 168.63.129.16/32]

# Puts the prometheus.io annotations on the masters and the agent.
prometheusAnnotations: true
