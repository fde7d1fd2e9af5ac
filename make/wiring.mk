.PHONY: test-wiring test-wiring-watch

# rollcall wire on a team's own files, and then a roll and an incident on real Kafka.
test-wiring: tools-kafka tools-prometheus
	go test -tags=more -count=1 -timeout=30m -run=TestMore $(TESTFLAGS) ./test/wiring

# The daemon's own check of the wiring, on a simulated cluster, in real time, with real Prometheus and Alertmanager.
test-wiring-watch: tools-prometheus
	go test -tags=alerts -count=1 -timeout=15m $(TESTFLAGS) ./test/watch
