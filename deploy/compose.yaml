# Turnout with PostgreSQL, serving the repository's rules/ on this machine's loopback.
name: turnout

services:
  turnout:
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    environment:
      TURNOUT_STORE: postgresql://turnout@postgres/turnout
      PGPASSWORD: ${POSTGRES_PASSWORD:?choose a password for PostgreSQL}
      TURNOUT_TOKENS: ${TURNOUT_TOKENS:?give tokens as TOKEN SCOPE...}
      TURNOUT_WORKERS: "2"
    ports:
      - 127.0.0.1:50051:50051
      - 127.0.0.1:8080:8080
    volumes:
      - ../rules:/rules:ro
      - data:/data
    read_only: true
    tmpfs: [/tmp]
    cap_drop: [ALL]
    init: true
    restart: unless-stopped
    stop_grace_period: 40s
    healthcheck:
      test:
        - CMD
        - python
        - -c
        - import urllib.request; urllib.request.urlopen("http://127.0.0.1:8080/healthz")
      interval: 10s
      start_period: 60s
    depends_on:
      postgres:
        condition: service_healthy

  postgres:
    image: postgres:17
    environment:
      POSTGRES_USER: turnout
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD}
    volumes:
      - postgres:/var/lib/postgresql/data
    restart: unless-stopped
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, turnout]
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
