# MLflow on Postgres, and an S3 store for its artifacts and for G2T_STORAGE.
# Its secrets come from the environment: see docs/operations.md.
name: g2t

x-service: &service
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-keys: &keys
  AWS_ACCESS_KEY_ID: ${AWS_ACCESS_KEY_ID:?}
  AWS_SECRET_ACCESS_KEY: ${AWS_SECRET_ACCESS_KEY:?}

x-s3-client: &s3-client
  <<: *keys
  AWS_ENDPOINT_URL: http://s3:8333
  AWS_DEFAULT_REGION: us-east-1

x-python: &python
  <<: *service
  build: {context: .., dockerfile: infra/Dockerfile, target: mlflow}
  user: "1000"

services:
  postgres:
    <<: *service
    image: postgres:15-bookworm
    user: postgres
    environment:
      POSTGRES_USER: mlflow
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    volumes: ["postgres:/var/lib/postgresql/data"]
    healthcheck:
      # By TCP, which stays closed while the database is first created.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=mlflow]
      interval: 5s
      start_period: 1m

  s3:
    <<: *service
    image: chrislusf/seaweedfs:4.18
    user: seaweed
    entrypoint: [weed]
    # The master, volume and filer ask for no key, so they stay on the container's loopback.
    command: >-
      server -dir=/data -ip=127.0.0.1 -volume.max=0 -master.volumeSizeLimitMB=1024
      -master.telemetry=false -s3 -s3.ip.bind=0.0.0.0 -s3.port.iceberg=0
    environment: *keys
    ports: ["${LISTEN_ADDRESS:-127.0.0.1}:8333:8333"]
    volumes: ["s3:/data"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      start_period: 1m

  bucket:
    <<: *python
    restart: "no"
    command:
      - python
      - -c
      - |
        import boto3
        s3 = boto3.client("s3")
        if "g2t" not in [bucket["Name"] for bucket in s3.list_buckets()["Buckets"]]:
            s3.create_bucket(Bucket="g2t")
    environment: *s3-client
    depends_on:
      s3: {condition: service_healthy}

  mlflow:
    <<: *python
    command: >-
      mlflow server --host 0.0.0.0 --port 5000 --workers 2 --app-name basic-auth
      --backend-store-uri postgresql+psycopg2:///mlflow --artifacts-destination s3://g2t/mlflow
    environment:
      <<: *s3-client
      # Read by the Postgres driver, so that no password stands in a URI.
      PGHOST: postgres
      PGUSER: mlflow
      PGPASSWORD: ${POSTGRES_PASSWORD:?}
      MLFLOW_AUTH_CONFIG_PATH: /auth.ini
      MLFLOW_AUTH_ADMIN_USERNAME: ${MLFLOW_TRACKING_USERNAME:?}
      MLFLOW_AUTH_ADMIN_PASSWORD: ${MLFLOW_TRACKING_PASSWORD:?}
      MLFLOW_FLASK_SERVER_SECRET_KEY: ${MLFLOW_FLASK_SERVER_SECRET_KEY:?}
      MLFLOW_SERVER_ENABLE_JOB_EXECUTION: "false"
      # Passed on where set. A server that is reached by a name needs both.
      MLFLOW_SERVER_ALLOWED_HOSTS:
      MLFLOW_SERVER_CORS_ALLOWED_ORIGINS:
    configs: [{source: auth, target: /auth.ini}]
    ports: ["${LISTEN_ADDRESS:-127.0.0.1}:5000:5000"]
    depends_on:
      postgres: {condition: service_healthy}
      bucket: {condition: service_completed_successfully}

configs:
  auth:
    content: |
      [mlflow]
      default_permission = READ
      database_uri = postgresql+psycopg2:///mlflow
      # Or every request hashes the password again.
      auth_cache_ttl_seconds = 60

volumes:
  postgres:
  s3:
