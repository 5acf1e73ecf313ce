# The example agent on a Temporal server of its own. docs/operations.md says how to start it.
name: holdpoint

x-half: &half
  build: { context: ., target: example }
  init: true
  # A half exits if it cannot reach Temporal as it starts, and is then started again.
  restart: unless-stopped
  # Longer than HOLDPOINT_DRAIN_SECS, with the 3 s that a worker takes after it.
  stop_grace_period: 20s
  depends_on:
    namespace: { condition: service_completed_successfully }
    record: { condition: service_completed_successfully }

x-half-environment: &half-environment
  TEMPORAL_ADDRESS: temporal:7233
  HOLDPOINT_DATABASE_URL: postgres://temporal@postgres/holdpoint
  PGPASSWORD: &postgres-password ${POSTGRES_PASSWORD:?make one with openssl rand -hex 32}
  HOLDPOINT_KEY: ${HOLDPOINT_KEY:?make one with openssl rand -hex 32}
  HOLDPOINT_ENCRYPTION_KEY: ${HOLDPOINT_ENCRYPTION_KEY:-}
  HOLDPOINT_TEMPORAL_UI: http://localhost:8233
  PUBLIC_URL: ${PUBLIC_URL:-}

x-admin: &admin
  image: temporalio/admin-tools:1.31.0
  restart: on-failure:5
  entrypoint: [sh, -euc]

services:
  gateway:
    <<: *half
    environment:
      <<: *half-environment
      HOLDPOINT_SIGNING_KEY: ${HOLDPOINT_SIGNING_KEY:-}
      OPERATOR_TOKEN: ${OPERATOR_TOKEN:?make one with openssl rand -hex 32}
      CI_TOKEN: ${CI_TOKEN:?make one with openssl rand -hex 32}
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *half
    command: [worker, --bind, 0.0.0.0, --port, "8080"]
    environment: *half-environment

  # Whoever reaches Temporal or its UI is an administrator, so neither leaves this machine.
  temporal-ui:
    image: temporalio/ui:2.49.1
    restart: unless-stopped
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
      TEMPORAL_CORS_ORIGINS: http://localhost:8233
      TEMPORAL_CSRF_COOKIE_INSECURE: "true"
    ports: ["127.0.0.1:8233:8080"]

  namespace:
    <<: *admin
    depends_on:
      temporal: { condition: service_healthy }
    environment:
      TEMPORAL_ADDRESS: temporal:7233
    command:
      - |
        until temporal operator namespace describe --namespace default ||
          temporal operator namespace create --namespace default --retention 90d
        do sleep 2; done

  temporal:
    image: temporalio/server:1.31.0
    restart: unless-stopped
    depends_on:
      schema: { condition: service_completed_successfully }
    environment:
      DB: postgres12
      DB_PORT: "5432"
      POSTGRES_SEEDS: postgres
      POSTGRES_USER: temporal
      POSTGRES_PWD: *postgres-password
      BIND_ON_IP: 0.0.0.0
      DYNAMIC_CONFIG_FILE_PATH: /etc/temporal/tuning.yaml
    configs:
      - { source: tuning, target: /etc/temporal/tuning.yaml }
    healthcheck:
      test: [CMD, nc, -z, 127.0.0.1, "7233"]
      interval: 3s
      start_period: 2m

  # Creates Temporal's tables, or brings them up to the version of its image.
  schema:
    <<: *admin
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      SQL_PLUGIN: postgres12
      SQL_HOST: postgres
      SQL_PORT: "5432"
      SQL_USER: temporal
      SQL_PASSWORD: *postgres-password
    command:
      - |
        migrate() {
          temporal-sql-tool --db "$$1" create
          temporal-sql-tool --db "$$1" setup-schema -v 0.0
          temporal-sql-tool --db "$$1" update-schema -d "/etc/temporal/schema/postgresql/v12/$$2/versioned"
        }
        migrate temporal temporal
        migrate temporal_visibility visibility

  # Creates the record's database, also on a volume from before there was one.
  record:
    image: &postgres-image postgres:16.11-bookworm
    restart: on-failure:5
    depends_on:
      postgres: { condition: service_healthy }
    environment:
      PGHOST: postgres
      PGUSER: temporal
      PGPASSWORD: *postgres-password
    entrypoint: [sh, -euc]
    command: ["psql --dbname holdpoint --command 'select 1' 2>/dev/null || createdb holdpoint"]

  postgres:
    image: *postgres-image
    restart: unless-stopped
    environment:
      POSTGRES_USER: temporal
      POSTGRES_PASSWORD: *postgres-password
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on its socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, temporal]
      interval: 3s
      start_period: 2m

configs:
  tuning:
    content: |
      history.transferProcessorMaxPollRPS: [{ value: 1000 }]
      system.enableActivityEagerExecution: [{ value: true }]

volumes:
  postgres:
