# Every key is in docs/reference/configuration.md. The token comes from compose.yaml.

master_host: master
agent_id: compose   # compose.yaml mounts the state_dir that follows from this
shared_roots: [/logs]
jobs: {cpus: 0}     # they need an agent outside a container
