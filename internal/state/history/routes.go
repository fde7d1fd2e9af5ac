package history

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"strings"

	"rollcall/internal/report"
)

// Register adds the routes under /api/v1/events. Reports carry the cluster's name.
func (h *History) Register(mux *http.ServeMux, cluster string) {
	mux.HandleFunc("GET /api/v1/events", h.serveList)
	mux.HandleFunc("GET /api/v1/events/{id}", func(w http.ResponseWriter, r *http.Request) { h.serveEvent(w, r, cluster) })
}

func (h *History) serveList(w http.ResponseWriter, _ *http.Request) {
	writeJSON(w, http.StatusOK, map[string][]servedEvent{"events": h.served(h.Events()...)})
}

func (h *History) serveEvent(w http.ResponseWriter, r *http.Request, cluster string) {
	id, asMarkdown := strings.CutSuffix(r.PathValue("id"), ".md")
	events := h.Events()
	switch i := slices.IndexFunc(events, hasID(id)); {
	case i < 0:
		writeJSON(w, http.StatusNotFound, map[string]string{"error": "no such event; /api/v1/events lists those that are kept"})
	case asMarkdown:
		setType(w, "text/markdown; charset=utf-8")
		_, _ = io.WriteString(w, Markdown(cluster, events[i])+alertsMarkdown(h.Alerts(events[i]))) // it fails only if the client has gone
	default:
		writeJSON(w, http.StatusOK, h.served(events[i])[0])
	}
}

func writeJSON[T any](w http.ResponseWriter, status int, body T) {
	setType(w, "application/json")
	w.WriteHeader(status)
	encoded, _ := json.Marshal(body)                        // an event has nothing that JSON refuses
	_, _ = io.WriteString(w, report.SafeJSON(encoded)+"\n") // the client has gone
}

func setType(w http.ResponseWriter, contentType string) {
	w.Header().Set("Content-Type", contentType)
	w.Header().Set("X-Content-Type-Options", "nosniff")
}
