.PHONY: test-dashboards

# Draws the tiles and tables with Grafana's own components, and fails on text that is too small or cut.
# The pictures are left in bin/dashboards.
test-dashboards: tools-prometheus tools-browser
	@$(GET_TOOL) apt npm npm
	go test -tags=drawing -count=1 -timeout=30m -run=TestDrawing $(TESTFLAGS) ./dashboards/generate
