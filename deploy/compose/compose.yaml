# PostgreSQL, a master and a Docker agent on one machine; docs/operator/install.md says how to start them.
# The variables come from a file named .env in this folder.

x-service: &service
  restart: unless-stopped
  read_only: true
  security_opt: ["no-new-privileges:true"]

services:
  postgres:
    image: ${POSTGRES_IMAGE:-postgres:15}
    restart: unless-stopped
    environment:
      POSTGRES_USER: tbhub
      POSTGRES_PASSWORD: ${TBHUB_DB_PASSWORD:?set it in .env}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # By TCP, since the server that sets the database up listens only on a socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=tbhub]
      interval: 2s
      start_period: 1m

  master:
    <<: *service
    image: ${TBHUB_IMAGE_PREFIX:-tbhub}-master:latest
    cap_drop: [ALL]
    # Docker passes this machine's own requests on from another address, which the master would take for a
    # remote one. So plain HTTP is allowed, but only while the port is published on loopback.
    entrypoint:
      - sh
      - -c
      - |
        case $$0 in 127.* | "[::1]"*) set -- --allow-plain-http ;; esac
        exec tbhub master --config /etc/tbhub/master.yaml "$$@"
      - ${TBHUB_ADDRESS:-127.0.0.1:8080}
    environment:
      TBHUB_DB_PASSWORD: ${TBHUB_DB_PASSWORD:?set it in .env}
      TBHUB_SECURITY_AGENT_TOKEN: ${TBHUB_AGENT_TOKEN:?set it in .env}
      TBHUB_SECURITY_INITIAL_USER_PASSWORD: ${TBHUB_ADMIN_PASSWORD:?set it in .env}
    ports:
      - ${TBHUB_ADDRESS:-127.0.0.1:8080}:8080
    volumes:
      - ./config:/etc/tbhub:ro
      - master:/var/lib/tbhub
    # It gives responses under way time to finish.
    stop_grace_period: 30s
    depends_on:
      postgres: {condition: service_healthy}

  agent:
    <<: *service
    image: ${TBHUB_IMAGE_PREFIX:-tbhub}-agent:latest
    # To use Docker's socket, and to read logs as their owners. Never add NET_ADMIN: it would
    # put the jobs' firewall in this container's network, where they do not run.
    user: "0:0"
    cap_drop: [ALL]
    cap_add: [CHOWN, DAC_OVERRIDE, FOWNER, SETGID, SETUID]
    environment:
      TBHUB_SECURITY_AGENT_TOKEN: ${TBHUB_AGENT_TOKEN:?set it in .env}
      XDG_STATE_HOME: ${TBHUB_STATE_HOME:-/var/lib}
    volumes:
      - ./config:/etc/tbhub:ro
      - ${TBHUB_LOGS:?set it in .env}:/logs:ro
      - ${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock
      # Docker mounts parts of the agent's state into boards, so both must know it by one path.
      - ${TBHUB_STATE_HOME:-/var/lib}/tbhub/agent-compose:${TBHUB_STATE_HOME:-/var/lib}/tbhub/agent-compose
    depends_on:
      master: {condition: service_started}

volumes:
  database:
  master:
