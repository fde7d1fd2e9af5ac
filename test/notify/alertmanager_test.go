package notify_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/alertmanager/template"

	"rollcall/internal/testkit/promtest"
	"rollcall/internal/testkit/testtool"
	"rollcall/test/notify/receivertest"
)

const alertmanagerConfig = `
route: {receiver: pager, group_by: [alertname, kafka_cluster], group_wait: 1s, group_interval: 1s}
receivers: [{name: pager, webhook_configs: [{url: %q}]}]
`

// wantAsAlertmanagerWouldSend gives a real Alertmanager the alerts of the incident's last page and
// of its resolve, and wants from it the JSON that rollcall sent.
func (s stage) wantAsAlertmanagerWouldSend(t *testing.T) {
	ours := map[string]receivertest.Call{}
	for _, call := range s.webhook.Accepted() {
		if h := decodeHook(t, call.Body); h.GroupLabels["alertname"] == "KafkaIncident" {
			ours[h.Status] = call
		}
	}
	theirs, config := receivertest.Any(), filepath.Join(t.TempDir(), "alertmanager.yml")
	theirs.Listen(t)
	testtool.Must(t, os.WriteFile(config, fmt.Appendf(nil, alertmanagerConfig, theirs.URL), 0o600))
	alertmanager := promtest.NewAlertmanager(t)
	alertmanager.Run(t, config)

	for _, status := range []string{"firing", "resolved"} {
		// Alertmanager takes alerts one by one, and may flush between two. It keeps a group that is refused.
		alerts := decodeHook(t, ours[status].Body).Alerts
		theirs.Set(t, fault{Status: http.StatusBadRequest, Only: func(body string) bool { return !isWholeGroup(body, status, len(alerts)) }})
		for _, alert := range alerts {
			flushes := len(theirs.Calls())
			post(t, alertmanager, alert)
			testtool.Await(t, patience, "a flush", func() error {
				if len(theirs.Calls()) == flushes {
					return errors.New("there has been none")
				}
				return nil
			})
		}
		awaitLine(t, stage{webhook: theirs}.hooks(t), status)

		calls := theirs.Accepted()
		last := calls[len(calls)-1]
		if diff := cmp.Diff(shape(t, last), shape(t, ours[status]), cmpopts.SortSlices(byFingerprint)); diff != "" {
			t.Errorf("%s (-Alertmanager +rollcall):\n%s", status, diff)
		}
	}
}

func isWholeGroup(body, status string, alerts int) bool {
	var h hook
	return json.Unmarshal([]byte(body), &h) == nil && h.Status == status && len(h.Alerts) == alerts
}

func post(t *testing.T, to *promtest.Alertmanager, alerts ...template.Alert) {
	body, err := json.Marshal(alerts)
	testtool.Must(t, err)
	response, err := http.Post("http://"+to.Addr+"/api/v2/alerts", "application/json", bytes.NewReader(body))
	testtool.Must(t, err)
	testtool.Must(t, response.Body.Close())
}

// shape is the whole request, but for the link to Alertmanager itself.
func shape(t *testing.T, call receivertest.Call) (body map[string]any) {
	testtool.Must(t, json.Unmarshal([]byte(call.Body), &body))
	_, body["externalURL"] = body["externalURL"]
	body["request"] = call.Method + " " + call.Header.Get("Content-Type")
	return body
}

func byFingerprint(a, b any) bool {
	return fmt.Sprint(a.(map[string]any)["fingerprint"]) < fmt.Sprint(b.(map[string]any)["fingerprint"])
}
