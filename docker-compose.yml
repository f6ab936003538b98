# Put WHOKNOWS_SOURCE, WHOKNOWS_TOKEN and POSTGRES_PASSWORD in a file named .env, then run
# `docker compose up -d`. docs/operations.md has the rest.
name: whoknows

x-whoknows: &whoknows
  build: .
  init: true
  restart: unless-stopped

x-health: &health
  interval: 15s
  timeout: 10s
  retries: 5
  start_period: 120s

services:
  postgres:
    image: postgres:15
    restart: unless-stopped
    user: postgres
    environment:
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?set POSTGRES_PASSWORD in .env, in letters and digits}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      <<: *health
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, prefect]

  prefect:
    <<: *whoknows
    command: [prefect, server, start, --host, 0.0.0.0, --port, "4200"]
    environment:
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_UI_API_URL: /api
      PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT: "false"
      PREFECT_SERVER_UI_STATIC_DIRECTORY: /home/whoknows/.prefect/ui
    ports:
      - 127.0.0.1:4200:4200 # Prefect has no login
    volumes:
      - prefect:/home/whoknows/.prefect
    depends_on:
      postgres: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:4200/api/health').raise_for_status()"]

  scheduler:
    <<: *whoknows
    command: whoknows schedule "${WHOKNOWS_SOURCE:?set WHOKNOWS_SOURCE in .env}" ${WHOKNOWS_OPTIONS:-}
    env_file: .env # tokens of live services, and addresses to send to
    environment:
      PREFECT_API_URL: http://prefect:4200/api
      PREFECT_UI_URL: http://127.0.0.1:4200
      PREFECT_RUNNER_SERVER_ENABLE: "true"
      PREFECT_RUNNER_SERVER_HOST: 127.0.0.1
    volumes:
      - workspace:/workspace
      - ./sources:/sources:ro
    depends_on:
      prefect: {condition: service_healthy}
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8080/health').raise_for_status()"]

  web:
    <<: *whoknows
    command: [whoknows, serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      WHOKNOWS_TOKEN: ${WHOKNOWS_TOKEN:?set WHOKNOWS_TOKEN in .env}
    ports:
      - 127.0.0.1:8000:8000
    volumes:
      - workspace:/workspace # it stores what volunteers choose
    healthcheck:
      <<: *health
      test: [CMD, python, -c, "import httpx; httpx.get('http://127.0.0.1:8000/api/health').raise_for_status()"]

volumes:
  postgres:
  prefect:
  workspace:
