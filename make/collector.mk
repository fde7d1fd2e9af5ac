.PHONY: test-evidence

# Every kind of evidence, as real KRaft and ZooKeeper brokers give it.
test-evidence: tools-kafka
	go test -tags=evidence -count=1 -timeout=30m -run=TestRealBrokers $(TESTFLAGS) ./collector
