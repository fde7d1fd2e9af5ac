.PHONY: test-fleet

# One daemon and many clusters, by the real binary: simulated ones under real Prometheus and Alertmanager, and real Kafka among them.
test-fleet: tools-kafka tools-prometheus
	go test -tags=fleet -count=1 -timeout=1h -parallel=8 -run=TestFleet $(TESTFLAGS) ./test/fleet ./test/wiring
