# A Prefect server on PostgreSQL, a worker and an S3 store, with ports on loopback only. See docs/deploy.md.
name: judgeflow

x-judgeflow: &judgeflow
  build:
    context: ..
    dockerfile: deploy/Dockerfile

x-s3-keys: &s3-keys
  AWS_ACCESS_KEY_ID: judgeflow
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?Choose a secret for the S3 store}

x-client: &client
  <<: *s3-keys
  AWS_DEFAULT_REGION: us-east-1
  AWS_ENDPOINT_URL: http://s3:8333
  JUDGEFLOW_STORE: s3://judgeflow/store
  PREFECT_API_URL: http://server:4200/api
  PREFECT_API_AUTH_STRING: admin:${PREFECT_PASSWORD:?Choose a password for the Prefect UI}

services:
  postgres:
    image: postgres:17
    environment:
      POSTGRES_DB: prefect
      POSTGRES_USER: prefect
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?Choose a password for PostgreSQL}
    volumes:
      - postgres:/var/lib/postgresql/data
    healthcheck:
      test: [CMD, pg_isready, --host, 127.0.0.1, --username, prefect]
      interval: 5s
      retries: 20
    restart: unless-stopped

  s3:
    image: chrislusf/seaweedfs:4.18
    command: [server, -dir=/data, -s3, -master.volumeSizeLimitMB=1024]
    environment: *s3-keys
    ports:
      - 127.0.0.1:8333:8333
    volumes:
      - s3:/data
    restart: unless-stopped

  server:
    <<: *judgeflow
    command: [prefect, server, start, --host, 0.0.0.0]
    environment:
      PREFECT_SERVER_API_AUTH_STRING: admin:${PREFECT_PASSWORD}
      PREFECT_SERVER_DATABASE_CONNECTION_URL: postgresql+asyncpg://prefect:${POSTGRES_PASSWORD}@postgres/prefect
      PREFECT_SERVER_UI_API_URL: /api
    ports:
      - 127.0.0.1:4200:4200
    healthcheck:
      test: [CMD, python, -c, "import urllib.request; urllib.request.urlopen('http://127.0.0.1:4200/api/health')"]
      interval: 5s
      retries: 40
    depends_on:
      postgres:
        condition: service_healthy
    restart: unless-stopped

  # Runs once at each `up`. Every step can be repeated.
  setup:
    <<: *judgeflow
    command:
      - sh
      - -ec
      - |
        python -c "import s3fs; s3fs.S3FileSystem().makedirs('judgeflow', exist_ok=True)"
        prefect work-pool create judgeflow --type process --overwrite
        prefect --no-prompt deploy --all --prefect-file /opt/judgeflow/deploy/prefect.yaml
    environment: *client
    depends_on:
      server:
        condition: service_healthy
      s3:
        condition: service_started
    restart: on-failure:5

  worker:
    <<: *judgeflow
    environment:
      <<: *client
      # With no value, each is passed on from your shell if it is set there.
      OPENAI_API_KEY:
      OPENAI_BASE_URL:
      JUDGEFLOW_API_KEY:
      JUDGEFLOW_WEBHOOK:
    volumes:
      - ${PROJECT:?Name the folder that holds suite.yaml, by its full path}:/project:ro
    depends_on:
      setup:
        condition: service_completed_successfully
    init: true
    restart: unless-stopped

volumes:
  postgres:
  s3:
