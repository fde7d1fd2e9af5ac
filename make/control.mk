.PHONY: test-maintenance

# Declared maintenance and the off switch, with two daemons, on the simulator, on real Kafka, and through real Prometheus and Alertmanager.
test-maintenance: tools-kafka tools-prometheus
	go test -tags=more -count=1 -timeout=1h -parallel=8 -run=TestMore $(TESTFLAGS) ./test/control
