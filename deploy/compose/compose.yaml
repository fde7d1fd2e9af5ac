# A playground, not a way to run Kafka. docs/deploy.md has a tour.
#
#   docker compose up -d --build
#   ./roll.sh
#   docker compose down -v
name: rollcall

x-kafka: &kafka
  image: docker.io/apache/kafka:4.3.1
  # Compose would otherwise kill a broker after 10 seconds, which makes a crash of a slow shutdown.
  stop_grace_period: 1m

x-broker-settings: &broker-settings
  CLUSTER_ID: cm9sbGNhbGwtY29tcG9zZQ
  KAFKA_PROCESS_ROLES: broker,controller
  KAFKA_CONTROLLER_QUORUM_VOTERS: 1@kafka-1:9093,2@kafka-2:9093,3@kafka-3:9093
  KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
  KAFKA_LISTENERS: PLAINTEXT://:9092,CONTROLLER://:9093
  KAFKA_LOG_DIRS: /var/lib/kafka/data
  KAFKA_DEFAULT_REPLICATION_FACTOR: 3
  KAFKA_MIN_INSYNC_REPLICAS: 2
  KAFKA_NUM_PARTITIONS: 12
  KAFKA_LOG_RETENTION_HOURS: 1
  KAFKA_HEAP_OPTS: -Xmx384m

services:
  kafka-1:
    <<: *kafka
    environment:
      <<: *broker-settings
      KAFKA_NODE_ID: 1
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-1:9092
  kafka-2:
    <<: *kafka
    environment:
      <<: *broker-settings
      KAFKA_NODE_ID: 2
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-2:9092
  kafka-3:
    <<: *kafka
    environment:
      <<: *broker-settings
      KAFKA_NODE_ID: 3
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://kafka-3:9092

  # Its first write creates the topic, once all three brokers are up. Its log shows what clients suffer.
  producer:
    image: docker.io/apache/kafka:4.3.1
    command: >-
      /opt/kafka/bin/kafka-verifiable-producer.sh --topic orders --acks -1 --throughput 5 --repeating-keys 100
      --bootstrap-server kafka-1:9092,kafka-2:9092,kafka-3:9092
    environment:
      KAFKA_HEAP_OPTS: -Xmx128m
    restart: unless-stopped
    depends_on: [kafka-1, kafka-2, kafka-3]

  rollcall:
    build: ../..
    image: localhost/rollcall:dev
    pull_policy: build
    environment:
      ROLLCALL_BROKERS: kafka-1:9092,kafka-2:9092,kafka-3:9092
      ROLLCALL_CLUSTER_NAME: playground
      ROLLCALL_STATE_DIR: /var/lib/rollcall
      # Short enough to watch them run out.
      ROLLCALL_RESTART_BUDGET: 3m
      ROLLCALL_CRASH_BUDGET: 1m
      ROLLCALL_LINGER: 2m
    volumes: [rollcall-state:/var/lib/rollcall]
    ports: ["127.0.0.1:19308:19308"]
    read_only: true
    cap_drop: [ALL]

  prometheus:
    image: docker.io/prom/prometheus:v3.5.0
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./stock.rules.yml:/etc/prometheus/stock.rules.yml:ro
      - ../../rules/rollcall.rules.yml:/etc/prometheus/rollcall.rules.yml:ro
    ports: ["127.0.0.1:9090:9090"]

  alertmanager:
    image: docker.io/prom/alertmanager:v0.28.1
    command: [--config.file=/etc/alertmanager/alertmanager.yml, --storage.path=/alertmanager, --cluster.listen-address=]
    volumes:
      - ../../rules/alertmanager.yml:/etc/alertmanager/alertmanager.yml:ro
      - ../../rules/rollcall.tmpl:/etc/alertmanager/rollcall.tmpl:ro
    ports: ["127.0.0.1:9093:9093"]

  grafana:
    image: docker.io/grafana/grafana:12.1.0
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /usr/share/rollcall/dashboards/maintenance.json
    volumes:
      - ./datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ../../dashboards/provisioning.yml:/etc/grafana/provisioning/dashboards/rollcall.yml:ro
      - ../../dashboards/maintenance.json:/usr/share/rollcall/dashboards/maintenance.json:ro
      - ../../dashboards/fleet.json:/usr/share/rollcall/dashboards/fleet.json:ro
    ports: ["127.0.0.1:3000:3000"]

volumes:
  rollcall-state:
