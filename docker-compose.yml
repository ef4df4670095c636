# docker compose up        then open the link that `web` prints
# With an NVIDIA GPU:      WORKER_QUEUES=fetch,cpu docker compose --profile gpu up

x-shipsight: &shipsight
  build: .
  init: true
  restart: unless-stopped
  environment:
    DATABASE_URL: postgres://shipsight:${POSTGRES_PASSWORD:-shipsight}@postgres/shipsight
    REDIS_URL: redis://redis:6379/0
    SHIPSIGHT_URL: ${SHIPSIGHT_URL:-}
    SHIPSIGHT_CONTACT: ${SHIPSIGHT_CONTACT:-}
    SHIPSIGHT_OFFLINE: ${SHIPSIGHT_OFFLINE:-0}
  volumes:
    - data:/data
  depends_on:
    postgres:
      condition: service_healthy
    redis:
      condition: service_healthy

services:
  web:
    <<: *shipsight
    command: shipsight serve --bind 0.0.0.0:8000
    ports:
      - ${PUBLISH:-127.0.0.1:8000}:8000
    healthcheck:
      test: python -c "import urllib.request as u; u.urlopen('http://127.0.0.1:8000/healthz')"
      start_period: 15m

  worker:
    <<: *shipsight
    command: shipsight worker --queues ${WORKER_QUEUES:-fetch,cpu,gpu}

  beat:
    <<: *shipsight
    command: shipsight beat

  gpu-worker:
    <<: *shipsight
    profiles: [gpu]
    build:
      context: .
      args:
        CUPY: cupy-cuda13x[ctk]
    command: shipsight worker --queues gpu
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]

  # Neither server publishes a port: only the services above can reach them.
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: shipsight
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-shipsight}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready -h 127.0.0.1 -U shipsight
      interval: 2s
      retries: 30

  # Jobs are rows in PostgreSQL, so Redis need keep nothing.
  redis:
    image: redis:7
    restart: unless-stopped
    healthcheck:
      test: redis-cli ping
      interval: 2s
      retries: 30

volumes:
  data:
  postgres:
