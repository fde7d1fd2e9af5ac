package report_test

import (
	"testing"

	"rollcall/internal/report"
)

func TestFold(t *testing.T) {
	const text = "No: do not restart it.\n  - Broker 1 is away from kafka-1.example.com now.\n\nBROKER  ADDRESS  STATE\n"
	const want = "No: do not restart\nit.\n  - Broker 1 is\n    away from\n    kafka-1.example.com\n    now.\n\nBROKER  ADDRESS  STATE\n"
	if got := report.Fold(text, 18); got != want {
		t.Errorf("got:\n%s", got)
	}
	if got := report.Fold(text, 0); got != text {
		t.Errorf("for a log:\n%s", got)
	}
}
