# A master. Every key is in docs/reference/configuration.md; values that are commented out are the defaults.

port: 8080

# These have no default. Set them before others use it; see docs/operator/network.md.
# external_url: https://tbhub.example.org
proxy:
  # board_domain: boards.example.org   # each board on its own origin
  trusted_proxies: [127.0.0.1, "::1"]  # so that nginx or its like can stand in front, on this machine

db:
  host: localhost
  name: tbhub
  user: tbhub
  # The password comes from TBHUB_DB_PASSWORD, or from `password` or `password_file` here.

# A board that gets no request for this long is stopped; its link starts it again. 0 means never.
tensorboard_timeout: 5m
# wake_on_request: true
# untouched_tab_timeout: 12h   # a visible tab keeps its board awake for this long after the last input

security:
  # Boards can show only what lies under these. With none, no board can be launched.
  allowed_paths:
    - /srv/ml
    - /home/{user}                                # each user their own
    - {path: /srv/vision, workspaces: [vision]}   # only for boards in that workspace
  # Agents read as an account with no rights. With this, a user reads as the Unix account of their name.
  # unix_accounts: by_name                        # off unless given
  # Other machines must use https. Without a certificate of yours, the cluster makes its own.
  # tls: {cert: /etc/tbhub/tls.crt, key: /etc/tbhub/tls.key}   # no default
  # allow_plain_http: false
  # The default image is always allowed.
  allowed_images: ["example.org/ml/*"]
  # Without agent_token and initial_user_password, the master makes them up, keeps them in its
  # state_dir and logs where.

# The buckets that boards may show; see docs/operator/stores.md. With no key, agents use their cloud identity.
stores:
  - prefix: s3://logs/
    endpoint_url: https://minio.example.org
    # access_key: tbhub
    # secret_key_file: /etc/tbhub/minio-secret

# Training jobs run users' code with a network; see docs/operator/jobs.md.
jobs:
  enabled: false
  output: /srv/ml/out/{user}   # for experiments that name no storage

# With a storage that all agents share, users can upload logs and take snapshots; see docs/operator/uploads.md.
# uploads: {storage: /srv/tbhub/uploads, quota_per_user: 50G}

# On live boards; with none there is no limit. Single sign-on and the rest are in docs/operator/users.md.
quotas:
  boards_per_user: 5
# share_links: {enabled: true, max_lifetime: 90d, permanent_for_snapshots: false}
# audit: {retention: 365d}

# With none, both are kept for ever. Sleeping boards always are.
retention:
  logs: 30d
  dead_boards: 90d

task_container_defaults:
  image: tbhub-tensorboard:latest   # what deploy/build-image builds
  memory: 4G                        # each board's limit
  max_memory: 16G                   # the most that a user, or a retry after out-of-memory, gets
  memory_reservation: 256M          # what placement counts for a board

resource_pools:
  - pool_name: default
    max_aux_containers_per_agent: 100
    agent_reconnect_wait: 25s       # after this, a silent agent's boards move

log:
  level: info
  format: text                      # or json
