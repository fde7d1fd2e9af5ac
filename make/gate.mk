.PHONY: tools-ansible test-gate-zookeeper

tools: tools-ansible

tools-ansible:
	@$(GET_TOOL) apt ansible-core ansible-playbook

# The gate on a real cluster that has lost ZooKeeper.
test-gate-zookeeper: tools-kafka
	go test -tags=more -count=1 -timeout=1h -run=TestMore $(TESTFLAGS) ./test/gate
