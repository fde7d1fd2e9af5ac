package deploy_test

import (
	"encoding/json"
	"maps"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"

	"rollcall/internal/config"
	"rollcall/internal/testkit/testtool"
)

const chart = "helm/rollcall"

func TestSchemaKnowsEverySetting(t *testing.T) {
	var schema struct {
		Definitions struct {
			Settings struct{ Properties map[string]json.RawMessage }
		}
	}
	testtool.Must(t, json.Unmarshal([]byte(testtool.ReadFile(t, chart+"/values.schema.json")), &schema))
	known := slices.Concat(slices.Collect(maps.Keys(schema.Definitions.Settings.Properties)), []string{
		// The chart sets these itself, or from values of their own.
		"ROLLCALL_CLUSTERS_FILE", "ROLLCALL_BROKERS", "ROLLCALL_CLUSTER_NAME", "ROLLCALL_LABELS", "ROLLCALL_LISTEN", "ROLLCALL_STATE_DIR", "ROLLCALL_MSK_CLUSTER_ARN",
		"ROLLCALL_TLS", "ROLLCALL_TLS_CA_FILE", "ROLLCALL_TLS_CERT_FILE", "ROLLCALL_TLS_KEY_FILE",
		"ROLLCALL_SASL_MECHANISM", "ROLLCALL_SASL_USERNAME", "ROLLCALL_SASL_PASSWORD_FILE", "ROLLCALL_CLIENT_PROPERTIES",
		// Only commands read these.
		"ROLLCALL_DAEMONS", "ROLLCALL_DAEMONS_HTTP_CONFIG_FILE",
		// Secrets do not belong in values.
		"ROLLCALL_ADMIN_TOKEN", "ROLLCALL_PAGERDUTY_KEY", "ROLLCALL_SLACK_URL", "ROLLCALL_WEBHOOK_URL", "ROLLCALL_HEARTBEAT_URL",
		"ROLLCALL_SASL_PASSWORD", "ROLLCALL_TLS_KEY_PASSWORD", "ROLLCALL_OAUTH_CLIENT_SECRET",
	})
	var settings []string
	for _, s := range config.Settings() {
		settings = append(settings, s.Name)
	}
	slices.Sort(known)
	slices.Sort(settings)
	if diff := cmp.Diff(settings, known); diff != "" {
		t.Errorf("settings in %s/values.schema.json (-missing +unknown):\n%s", chart, diff)
	}
}
