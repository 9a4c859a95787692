# The whole pipeline on one machine: `docker compose up --build`. See docs/operate.md.
#
#   --profile demo      adds a simulated fleet
#   --profile reflect   adds the reflector, with the model's settings in your environment
#   --scale worker=4    runs four workers
#
# Every port is on loopback. Secrets are made at the first start, and kept in volumes:
#
#   docker compose exec gateway cat tokens
#   docker compose exec console cat token
#   docker compose exec grafana cat /var/lib/grafana/admin-password

x-service: &service
  restart: unless-stopped
  security_opt:
    - no-new-privileges:true
  cap_drop:
    - ALL
  logging:
    driver: local

x-settings: &settings
  INNER_SPEECH_LOG_FORMAT: ${INNER_SPEECH_LOG_FORMAT:-json}
  INNER_SPEECH_LOG_LEVEL: ${INNER_SPEECH_LOG_LEVEL:-info}

x-masking: &masking
  <<: *settings
  INNER_SPEECH_REDACT_PATTERNS:
  INNER_SPEECH_REDACT_PERSONAL:

x-ours: &ours
  <<: *service
  build: .
  init: true
  environment: *settings
  depends_on:
    topics:
      condition: service_completed_successfully
  stop_grace_period: 30s
  read_only: true
  tmpfs:
    - /tmp

x-check: &check
  interval: 10s
  timeout: 10s
  retries: 3
  start_period: 90s

services:
  kafka:
    <<: *service
    image: apache/kafka:4.3.2
    ports:
      - "127.0.0.1:9092:9092"
    volumes:
      - kafka:/var/lib/kafka/data
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://:9092,INSIDE://:19092,CONTROLLER://localhost:19093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,INSIDE://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,INSIDE:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:19093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      # So that every topic has its declared settings, and not the broker's defaults.
      KAFKA_AUTO_CREATE_TOPICS_ENABLE: "false"
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
    stop_grace_period: 60s
    healthcheck:
      <<: *check
      test: [CMD, /opt/kafka/bin/kafka-broker-api-versions.sh, --bootstrap-server, "kafka:19092"]
      timeout: 30s

  topics:
    <<: *ours
    command: topics apply --broker kafka:19092 --wait 120
    environment:
      INNER_SPEECH_PARTITIONS:
    restart: "no"
    depends_on:
      kafka:
        condition: service_healthy

  worker:
    <<: *ours
    command: worker --broker kafka:19092 --metrics-host 0.0.0.0 --metrics-port 9464
    environment: *masking
    deploy:
      replicas: 2
    # Each gets a free port, which `docker compose port --index 1 worker 9464` shows.
    ports:
      - "127.0.0.1::9464"
    healthcheck:
      <<: *check
      test: [CMD, inner-speech, probe, "9464"]

  # Inside a container it cannot keep to loopback, so it needs a token. The first start makes one
  # for the default fleet.
  gateway:
    <<: *ours
    environment: *masking
    entrypoint:
      - sh
      - -c
      - >-
        umask 077; test -s tokens || python -c 'import secrets; print(secrets.token_hex(24))' > tokens;
        exec inner-speech "$$@"
      - sh
    command: gateway --broker kafka:19092 --host 0.0.0.0 --port 8787 --tokens tokens
    ports:
      - "127.0.0.1:8787:8787"
    volumes:
      - gateway:/home/inner-speech
    healthcheck:
      <<: *check
      test: [CMD, inner-speech, probe, "8787"]

  # It needs a token for the same reason. The browser asks for it as a password.
  console:
    <<: *ours
    entrypoint:
      - sh
      - -c
      - >-
        umask 077; test -s token || python -c 'import secrets; print(secrets.token_hex(24))' > token;
        exec inner-speech "$$@"
      - sh
    command: console --broker kafka:19092 --host 0.0.0.0 --port 8788 --token-file token
    ports:
      - "127.0.0.1:8788:8788"
    volumes:
      - console:/home/inner-speech
    healthcheck:
      <<: *check
      test: [CMD, inner-speech, probe, "8788"]

  prometheus:
    <<: *service
    image: prom/prometheus:v3.5.0
    command: --config.file=/etc/prometheus/prometheus.yml --storage.tsdb.path=/prometheus
    ports:
      - "127.0.0.1:9090:9090"
    volumes:
      - ./grafana/prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  grafana:
    <<: *service
    image: grafana/grafana:12.3.1
    # Grafana falls back on well-known values for both secrets, so without them it must not start.
    entrypoint:
      - sh
      - -ec
      - |
        secret() {
          file="$$GF_PATHS_DATA/$$1"
          test -s "$$file" || (umask 077; od -An -N16 -tx1 /dev/urandom | tr -d ' ' > "$$file")
          grep . "$$file"
        }
        GF_SECURITY_ADMIN_PASSWORD=$$(secret admin-password)
        GF_SECURITY_SECRET_KEY=$$(secret secret-key)
        export GF_SECURITY_ADMIN_PASSWORD GF_SECURITY_SECRET_KEY
        exec "$$@"
      - sh
    command: /run.sh
    environment:
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /var/lib/grafana/dashboards/fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_ANALYTICS_CHECK_FOR_UPDATES: "false"
    depends_on:
      prometheus:
        condition: service_healthy
    ports:
      - "127.0.0.1:3000:3000"
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/dashboards:/var/lib/grafana/dashboards:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
    healthcheck:
      <<: *check
      test: [CMD, wget, -q, -Y, "off", -O, /dev/null, "http://127.0.0.1:3000/api/health"]

  demo-fleet:
    <<: *ours
    profiles: [demo]
    command: simulate --broker kafka:19092 --metrics-port 9466
    depends_on:
      worker:
        condition: service_healthy
    healthcheck:
      <<: *check
      test: [CMD, inner-speech, probe, "9466"]

  reflector:
    <<: *ours
    profiles: [reflect]
    command: reflect --broker kafka:19092 --metrics-host 0.0.0.0 --metrics-port 9465
    environment:
      <<: *settings
      INNER_SPEECH_MODEL_URL:
      INNER_SPEECH_MODEL:
      INNER_SPEECH_MODEL_API:
      INNER_SPEECH_MODEL_KEY:
    extra_hosts:
      - host.docker.internal:host-gateway
    # Without a model's settings it ends at once, and says so.
    restart: on-failure:3
    ports:
      - "127.0.0.1:9465:9465"
    healthcheck:
      <<: *check
      test: [CMD, inner-speech, probe, "9465"]

volumes:
  kafka:
  gateway:
  console:
  prometheus:
  grafana:
