# An agent. Every key is in docs/reference/configuration.md; values that are commented out are the defaults.

master_host: 127.0.0.1      # or several: [m1.example.org, m2.example.org]
master_port: 8080
# The token comes from TBHUB_SECURITY_AGENT_TOKEN, or from `agent_token` or `agent_token_file`
# under `security` here.

# The connection always has the cluster's own TLS. This adds a layer around it, for a proxy that takes only https;
# give master_cert only if the system does not trust the proxy's certificate.
# security:
#   tls: {enabled: true, master_cert: /etc/tbhub/ca.crt}

# agent_id: this machine's host name
# resource_pool: default
container_runtime: docker   # or process, for users whom you trust; see docs/operator/agents.md for sandbox

# Paths that hold the same files on every agent that lists them, and paths of this machine alone.
shared_roots: [/srv/ml]
local_roots: [/home, /scratch]

# warm_pool: 2             # containers that wait for a board, at about 80 MB each
# cache_size: 20G          # for the copies of sources, in state_dir

# For training jobs; these have other defaults. `cpus: 0` takes none.
# jobs: {cpus: 32, gpus: [0, 1]}

# metrics: {port: 8082}    # for Prometheus; off unless set

gateway:
  port: 8081                # the master must be able to reach it; 0, the default, takes any
