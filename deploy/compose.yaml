# A whole fleet on one machine, to try it. docs/operations.md says how to start it.
name: trommel

x-server: &server
  build: {context: .., dockerfile: deploy/Dockerfile}
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  tmpfs: [/tmp]
  depends_on:
    rabbitmq: {condition: service_healthy}
    seaweedfs: {condition: service_healthy}

x-keys: &keys
  AWS_ACCESS_KEY_ID: trommel
  AWS_SECRET_ACCESS_KEY: ${S3_SECRET:?set it in deploy/.env}

x-fleet: &fleet
  <<: *keys
  AWS_ENDPOINT_URL: http://seaweedfs:8333
  AWS_REGION: us-east-1
  TROMMEL_AMQP_URL: amqp://trommel:${RABBITMQ_PASSWORD:?set it in deploy/.env}@rabbitmq:5672/%2f
  TROMMEL_STATE: s3://trommel/state
  TROMMEL_LISTEN: 0.0.0.0:8080

services:
  dispatcher:
    <<: *server
    command: [dispatcher]
    environment:
      <<: *fleet
      TROMMEL_ALLOW: s3://trommel/incoming,s3://trommel/clean
      TROMMEL_FEEDS: /etc/trommel/feeds.yaml
      TROMMEL_TOKEN: ${TROMMEL_TOKEN:?set it in deploy/.env}
    volumes:
      - ./feeds.yaml:/etc/trommel/feeds.yaml:ro
      - ../examples:/etc/trommel/examples:ro
    ports: ["127.0.0.1:8080:8080"]

  worker:
    <<: *server
    command: [worker]
    environment: *fleet
    deploy: {replicas: 2}
    # A worker's 20 s to finish its job, and 5 s to give it back.
    stop_grace_period: 30s

  rabbitmq:
    image: rabbitmq:4.2
    # Its data is filed under its host's name.
    hostname: rabbitmq
    restart: unless-stopped
    environment:
      RABBITMQ_DEFAULT_USER: trommel
      RABBITMQ_DEFAULT_PASS: ${RABBITMQ_PASSWORD}
    volumes: ["rabbitmq:/var/lib/rabbitmq"]
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/127.0.0.1/5672"]
      interval: 5s
      retries: 30

  seaweedfs:
    image: chrislusf/seaweedfs:4.18
    restart: unless-stopped
    entrypoint: [weed]
    # Only its S3 gateway asks for keys, so the rest listens on loopback. It makes the bucket at the first write.
    command: [server, -dir=/data, -ip=127.0.0.1, -master.volumeSizeLimitMB=1024, -volume.max=0, -s3, -s3.ip.bind=0.0.0.0, -s3.port.iceberg=0]
    environment: *keys
    volumes: ["seaweedfs:/data"]
    ports: ["127.0.0.1:8333:8333"]
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8333/healthz"]
      interval: 5s
      retries: 30

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../helm/files/alerts.yaml:/etc/prometheus/alerts.yaml:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/trommel.json
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/trommel.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/trommel.yaml:ro
      - ../helm/files/dashboard.json:/etc/grafana/dashboards/trommel.json:ro
    ports: ["127.0.0.1:3000:3000"]

volumes: {rabbitmq: {}, seaweedfs: {}, prometheus: {}}
