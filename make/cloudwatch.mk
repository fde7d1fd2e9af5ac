.PHONY: tools-cfn-lint lint-cloudformation test-cloudwatch

tools-cfn-lint:
	@$(GET_TOOL) pip cfn-lint==1.58.0 cfn-lint

lint-cloudformation: tools-cfn-lint
	PATH="$$($(GET_TOOL) bin):$$PATH" cfn-lint --include-checks I -- deploy/cloudformation/*.yaml

# CloudWatch and the discovery of MSK clusters: the template, and the real binary against mocks of both APIs.
test-cloudwatch: lint-cloudformation
	go test -tags=more -count=1 $(TESTFLAGS) ./test/cloudwatch
