package history_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
	"rollcall/internal/state/history"
)

func TestAlertsAreServedAsText(t *testing.T) {
	var h history.History
	e := &detector.Event{ID: "20260314T031407Z"}
	h.Observe(&detector.Assessment{Event: e})
	h.AddAlerts(e, history.Alerts{Held: []string{"URP", "<b>\n# x"}, Sent: []history.Sent{{Alert: "Lag", Receiver: "[a](b)"}}})
	mux := http.NewServeMux()
	h.Register(mux, "prod")
	for path, want := range map[string]string{
		"":                 `"sent":[{"alert":"Lag","receiver":"[a](b)"}]`,
		"/" + e.ID:         `"alerts":{"held":["URP",`,
		"/" + e.ID + ".md": "- **Held:** `URP`, \\<b\\> \\# x\n- **Sent:** `Lag` to \\[a\\](b)\n",
	} {
		response := httptest.NewRecorder()
		mux.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/api/v1/events"+path, nil))
		if !strings.Contains(response.Body.String(), want) {
			t.Errorf("%s lacks %s:\n%s", path, want, response.Body)
		}
	}
}

func TestAlertsAreBoundedAndGoWithTheirEvent(t *testing.T) {
	var h history.History
	first := &detector.Event{ID: "first"}
	for i := range 1000 {
		h.AddAlerts(first, history.Alerts{Held: []string{fmt.Sprint(i, strings.Repeat("x", 1000))}})
	}
	if got := h.Alerts(first); len(got.Held) != 100 || len(got.Held[0]) != 200 || !got.Incomplete {
		t.Errorf("%d names, incomplete %v", len(got.Held), got.Incomplete)
	}
	h.Observe(&detector.Assessment{Ended: first})
	for i := range history.MaxEvents {
		if h.Alerts(first) == nil {
			t.Fatalf("they are gone after %d events", i)
		}
		h.Observe(&detector.Assessment{Ended: &detector.Event{ID: fmt.Sprint(i), Start: time.Unix(int64(i), 0)}})
	}
	if h.Alerts(first) != nil {
		t.Error("they outlive their event")
	}
}
