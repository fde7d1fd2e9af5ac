.PHONY: test-alerts

# Stories on simulated clusters, all at once and in real time, through real Prometheus and Alertmanager.
test-alerts: tools-prometheus
	go test -tags=alerts -count=1 -timeout=30m -parallel=64 -run=TestSimulatedChain $(TESTFLAGS) ./test/chain
