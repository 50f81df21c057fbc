# The whole system on one machine, fed by a generated shop:
#   docker compose -f deploy/compose.yaml up --build
# It has one broker and no passwords, so every port is published on loopback only.
name: stream-miner

x-stream-miner: &stream-miner
  image: stream-miner
  pull_policy: never
  environment:
    STREAM_MINER_BROKERS: kafka:19092
    STREAM_MINER_APP: shop
  depends_on:
    kafka:
      condition: service_healthy
  restart: unless-stopped
  stop_grace_period: 30s
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  healthcheck:
    test:
      - CMD
      - python
      - -c
      - import os, urllib.request as r; r.urlopen(f"http://127.0.0.1:{os.environ['STREAM_MINER_PORT']}/readyz")
    interval: 10s
    start_period: 60s

services:
  kafka:
    # A lone broker of 4.3 or 4.4 can leave a transaction open for good: see docs/guarantees.md.
    image: apache/kafka:${KAFKA_VERSION:-4.2.2}
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka:19093
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_LISTENERS: INSIDE://:19092,CONTROLLER://:19093,OUTSIDE://:9092
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:19092,OUTSIDE://127.0.0.1:9092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT,OUTSIDE:PLAINTEXT
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_LOG_RETENTION_HOURS: 24
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    restart: unless-stopped
    healthcheck:
      test: /opt/kafka/bin/kafka-broker-api-versions.sh --bootstrap-server kafka:19092
      interval: 10s
      timeout: 10s
      start_period: 60s

  # A worker refuses an input topic that does not exist, so one order goes ahead and creates it.
  first-order:
    <<: *stream-miner
    entrypoint: [sh, -c]
    command: ["stream-miner demo --events-only --events 1 | stream-miner produce - --topic shop-orders"]
    restart: "no"
    healthcheck:
      disable: true

  shop:
    <<: *stream-miner
    entrypoint: [sh, -c]
    command: ["stream-miner demo --events-only | stream-miner produce - --topic shop-orders"]
    init: true # a shell that runs as process 1 ignores SIGTERM
    healthcheck:
      disable: true

  worker:
    <<: *stream-miner
    build:
      context: ..
      dockerfile: deploy/image/Dockerfile
    command:
      - worker
      - --input=shop-orders
      - --output=shop-changes
      - --window=2000
      - --signals-topic=shop-signals
      - --target=refund
    depends_on:
      first-order:
        condition: service_completed_successfully

  batch:
    <<: *stream-miner
    command: [batch, --interval, 10s]

  view:
    <<: *stream-miner
    command: [view, --output, shop-changes]
    ports: ["127.0.0.1:8080:8080"]

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes: ["./prometheus:/etc/prometheus:ro", "prometheus:/prometheus"]
    restart: unless-stopped

  alertmanager:
    image: prom/alertmanager:v0.28.1
    ports: ["127.0.0.1:9093:9093"]
    volumes: ["./alertmanager:/etc/alertmanager:ro", "alertmanager:/alertmanager"]
    restart: unless-stopped

  # `docker compose logs pager` shows the pages.
  pager:
    image: python:3.11-slim
    command: [python, /etc/alertmanager/pager.py]
    volumes: ["./alertmanager:/etc/alertmanager:ro"]
    network_mode: service:alertmanager # so that it can listen on loopback
    user: nobody
    init: true
    restart: unless-stopped

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/provisioning:/etc/grafana/provisioning:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
    environment:
      # Anyone who reaches the port may look, and there is no admin account with a known password.
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/health.json
    restart: unless-stopped

volumes:
  alertmanager:
  kafka:
  prometheus:
