# Every key is in docs/configuration.md. The secrets come from compose.yaml.

db:
  host: postgres

security:
  allowed_paths: [/logs]   # where the agent has TBHUB_LOGS
