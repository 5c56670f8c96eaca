# Two gateway replicas on PostgreSQL and an S3 store, in front of the demo agent.
# docs/gateway.md says how to start it.

x-gateway: &gateway
  build: .
  restart: unless-stopped
  # Longer than timeouts.drain, so that running tasks can finish.
  stop_grace_period: 30s
  volumes:
    - ./deploy/parley.yaml:/data/parley.yaml:ro
  environment:
    API_KEY_SHA256: ${API_KEY_SHA256:?Set it to the hash that `parley key` prints}
    PGPASSWORD: &database-password ${DATABASE_PASSWORD:?Set it to a new password}
    S3_SECRET: &s3-secret ${S3_SECRET:?Set it to a new secret}
  depends_on:
    postgres: { condition: service_healthy }
    s3: { condition: service_started }
  healthcheck:
    test: [CMD, node, -e, "fetch('http://127.0.0.1:9090/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
    interval: 10s

services:
  gateway-1:
    <<: *gateway
    ports: ["127.0.0.1:8081:8080"]

  gateway-2:
    <<: *gateway
    ports: ["127.0.0.1:8082:8080"]

  # Put your own agent here. It publishes no port, so callers must go through a gateway.
  agent:
    build: .
    command: [demo, --anonymous]
    restart: unless-stopped

  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: parley
      POSTGRES_PASSWORD: *database-password
    volumes:
      - tasks:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, because the server that sets up a new database listens only on a socket.
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, parley]
      interval: 2s
      retries: 30

  s3:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    command: [server, -s3, -master.telemetry=false, -ip=127.0.0.1, -ip.bind=127.0.0.1, -s3.ip.bind=0.0.0.0]
    environment:
      AWS_ACCESS_KEY_ID: parley
      AWS_SECRET_ACCESS_KEY: *s3-secret
    volumes:
      - files:/data

volumes:
  tasks:
  files:
