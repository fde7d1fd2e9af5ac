brokers: kafka:9092
