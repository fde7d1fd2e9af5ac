.PHONY: test-roll

# rollcall roll on real Kafka, under a verifying producer, and the scripts with a restart that is none.
test-roll: tools-kafka tools-ansible
	go test -tags=more -count=1 -timeout=1h -run=TestMore $(TESTFLAGS) ./test/roll ./deploy/roll
