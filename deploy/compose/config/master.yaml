# Every key is in docs/reference/configuration.md. The secrets come from compose.yaml.

db:
  host: postgres
  ssl_mode: disable   # its image has no certificate, and only Compose's own network reaches it

security:
  allowed_paths: [/logs]   # where the agent has TBHUB_LOGS
