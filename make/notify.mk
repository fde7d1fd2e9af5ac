.PHONY: test-notify

# Notifications from the real binary: long stories on the simulator, and one on real Kafka.
test-notify: tools-kafka tools-prometheus
	go test -tags=more -count=1 -timeout=1h -parallel=16 -run=TestMore $(TESTFLAGS) ./test/notify
