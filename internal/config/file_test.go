package config

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/google/go-cmp/cmp"
)

func parse(t *testing.T, content string, environ map[string]string) *File {
	t.Helper()
	f, err := ParseFile("/etc/rollcall/clusters.yml", []byte(content), environ)
	if err != nil {
		t.Fatal(err)
	}
	return f
}

// keysOf writes a cluster's variables as the sorted keys of a file, but for its name and brokers.
func keysOf(c Cluster) string {
	var keys []string
	for _, s := range Settings() {
		if value := c.Environ[s.Name]; value != "" && s.Key() != "name" && s.Key() != "brokers" {
			keys = append(keys, s.Key()+"="+value)
		}
	}
	return strings.Join(keys, " ")
}

func TestAClusterLiesOverTheDefaultsAndThoseOverTheEnvironment(t *testing.T) {
	f := parse(t, `
clusters:
  - name: orders
    brokers: kafka-1:9092,kafka-2
    linger: 3m
    labels: {team: payments, tier: null}
  - name: billing
    client_properties: billing.properties
    restart_budget: null
    labels: null
  - name: zürich
    brokers: z
    labels:
    linger:
defaults:
  restart_budget: 30m
  linger: 2m
  labels: {team: platform, tier: 1}
`, map[string]string{
		"ROLLCALL_LINGER": "1m", "ROLLCALL_CONFIRM": "7s", "ROLLCALL_LABELS": "env=prod", "ROLLCALL_STATE_DIR": "/state",
		"ROLLCALL_BROKERS": "other:9092", "ROLLCALL_CLUSTER_NAME": "other",
	})
	var got []string
	for _, c := range f.Clusters {
		got = append(got, fmt.Sprint(c.Name(), c.Brokers, c.Linger, c.Confirm, c.RestartBudget, c.Labels, " ", filepath.Clean(c.Security.ClientProperties)))
	}
	want := []string{
		"orders[kafka-1:9092 kafka-2:9092] 3m0s 7s 30m0s map[env:prod team:payments] .",
		"billing[] 2m0s 7s 20m0s map[] /etc/rollcall/billing.properties",
		"zürich[z:9092] 25m0s 7s 30m0s map[env:prod team:platform tier:1] .",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	if len(f.Warnings) != 3 || !strings.HasPrefix(f.Warnings[2], "line 14: linger has no value") || !strings.Contains(f.Warnings[0], "ROLLCALL_BROKERS is ignored") {
		t.Errorf("warnings: %q", f.Warnings)
	}
}

func TestEverySettingOfAClusterIsAKey(t *testing.T) {
	for _, s := range Settings() {
		_, err := ParseFile("f", []byte("clusters:\n- <<: {name: a, brokers: b, client_properties: /c, msk_cluster_arn: 'arn:aws:kafka:r:1:cluster/a/1'}\n  "+s.Key()+": null"), nil)
		if refused := err != nil && strings.Contains(err.Error(), "line 3: "+s.Key()+": is the same for every cluster: set "+s.Name); refused != s.Process || !refused && err != nil {
			t.Errorf("%s: %v", s.Name, err)
		}
	}
}

func TestALoginIsNotMixedWithAnother(t *testing.T) {
	const scram = "tls_ca_file: /ca, sasl_mechanism: SCRAM-SHA-512, sasl_username: me, sasl_password: pw"
	const oauth = "sasl_mechanism: OAUTHBEARER, oauth_token_url: 'https://idp', oauth_client_id: me, oauth_client_secret: pw"
	for _, c := range []struct{ defaults, own, want string }{
		{scram, "linger: 1m", "linger=1m tls_ca_file=/ca sasl_mechanism=SCRAM-SHA-512 sasl_username=me sasl_password=pw"},
		{scram, "sasl_password_file: /pw", "tls_ca_file=/ca sasl_mechanism=SCRAM-SHA-512 sasl_username=me sasl_password_file=/pw"},
		{scram, "sasl_mechanism: SCRAM-SHA-256", "tls_ca_file=/ca sasl_mechanism=SCRAM-SHA-256 sasl_username=me sasl_password=pw"},
		{scram, "sasl_username: you", "tls_ca_file=/ca sasl_mechanism=SCRAM-SHA-512 sasl_username=you"},
		{scram, "client_properties: /p", "client_properties=/p"},
		{scram, "oauth_token_file: /t", "tls_ca_file=/ca oauth_token_file=/t"},
		{scram, "sasl_mechanism: aws_msk_iam", "tls_ca_file=/ca sasl_mechanism=aws_msk_iam"},
		{scram, "tls: false, sasl_mechanism: null", "tls=false"},
		{oauth, "oauth_scope: kafka", "sasl_mechanism=OAUTHBEARER oauth_token_url=https://idp oauth_client_id=me oauth_client_secret=pw oauth_scope=kafka"},
		{oauth, "oauth_token_url: 'https://other'", "sasl_mechanism=OAUTHBEARER oauth_token_url=https://other oauth_client_id=me"},
		{oauth, "sasl_mechanism: PLAIN, sasl_username: u, sasl_password: p", "sasl_mechanism=PLAIN sasl_username=u sasl_password=p"},
		{"tls_cert_file: /a, tls_key_file: /b, tls_key_password: pw", "tls_cert_file: /c", "tls_cert_file=/c"},
		{"slack_url_file: /s", "slack_url: 'https://own'", "slack_url=https://own"},
		{"pagerduty_key_file: /k, pagerduty_url: 'https://eu'", "pagerduty_key: null", ""},
	} {
		cluster := "clusters: [{name: a, brokers: b, " + c.own + "}]"
		underDefaults := parse(t, "defaults: {"+c.defaults+"}\n"+cluster, nil)
		underEnvironment := parse(t, cluster, underDefaults.Defaults())
		for _, f := range []*File{underDefaults, underEnvironment} {
			if got := keysOf(f.Clusters[0]); got != c.want {
				t.Errorf("{%s} over {%s}:\ngot  %s\nwant %s", c.own, c.defaults, got, c.want)
			}
		}
	}
}

func TestAFileReadsAlikeHoweverItIsWritten(t *testing.T) {
	const plain = "clusters:\n  - name: orders\n    brokers: a:1,b:2\n    labels: team=pay ments,sites=\"x,y\"\n    ignore_topics: tmp-.*,scratch\n    rack_rolls: true\n    sasl_password: \"007\"\n"
	wide := []byte{0xFF, 0xFE}
	for _, unit := range utf16.Encode([]rune(plain)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	const rest = "rack_rolls: true, sasl_password: 007, ignore_topics: ['tmp-.*', scratch], labels: {team: pay ments, sites: 'x,y'}"
	want := parse(t, plain, nil).Clusters[0].Environ
	for name, content := range map[string]string{
		"from Windows":  "\uFEFF" + strings.ReplaceAll(plain, "\n", "\r\n"),
		"as UTF-16":     string(wide),
		"with markers":  "# ours\n---\n" + plain + "---\n",
		"as JSON":       `{"clusters": [{"name": "orders", "brokers": ["a:1", "b:2"], "rack_rolls": true, "sasl_password": "007", "ignore_topics": "tmp-.*,scratch", "labels": {"sites": "x,y", "team": "pay ments"}}]}`,
		"by name":       "clusters:\n  orders: {brokers: [a:1, b:2], " + rest + "}",
		"with anchors":  "x-a: &a {" + rest + ", name: other}\nx-b: &b [a:1, b:2]\ndefaults:\nclusters:\n- <<: [*a]\n  name: orders\n  brokers: *b",
		"in long lists": "clusters:\n- name: orders\n  brokers:\n  - a:1\n  - b:2\n  labels:\n  - team=pay ments\n  - sites: x,y\n  ignore_topics: |\n    tmp-.*,scratch\n  rack_rolls: true\n  sasl_password: |\n    007\n",
	} {
		if diff := cmp.Diff(want, parse(t, content, nil).Clusters[0].Environ); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestABadFileIsRefusedByLineAndKeyAndKeepsItsSecrets(t *testing.T) {
	const one = "clusters:\n- name: a\n  brokers: b\n"
	bomb := "x-0: &a0 {linger: 1m}\n"
	for i := range 15 {
		bomb += fmt.Sprintf("x-%d: &a%[1]d {<<: [%s]}\n", i+1, strings.Repeat(fmt.Sprintf("*a%d,", i), 9))
	}
	for _, c := range [][2]string{
		{"", "the file lists none"},
		{"defaults: {linger: 1m}\nclusters:\n", "the file lists none"},
		{"- name: a", "line 1: the file takes the keys"},
		{"cluster:\n- name: a", "line 1: cluster: is not a key: did you mean clusters?"},
		{"linger: 1m\n" + one, "line 1: linger: belongs under defaults"},
		{"clusters: [a, b]", "line 1: clusters: takes a list of maps"},
		{one + "  linger: 25", `line 4: linger: takes a duration with a unit, from 0s to 24h, such as 25m, not "25"`},
		{one + "  restart-budget: 1m", "line 4: restart-budget: is not a key: did you mean restart_budget?"},
		{one + "  ROLLCALL_LINGER: 1m", "did you mean linger?"},
		{one + "  color: red", "line 4: color: is not known"},
		{one + "  brokers: c", "line 4: brokers: is already set, at line 3"},
		{one + "  linger: [1m]", "line 4: linger: takes one value"},
		{one + "  labels: {severity: low}", "line 4: labels: the label severity has a meaning"},
		{one + "  prometheus_url: http://p", "line 2: prometheus_url and alertmanager_url"},
		{one + "- name: A\n  brokers: c", "line 4: name: A is taken by the cluster at line 2"},
		{one + "- brokers: c", "line 4: name: every cluster needs one"},
		{one + "- name: c", "line 4: brokers: cluster c needs them"},
		{one + "- name: " + strings.Repeat("c", 201), "line 4: name: takes one line of UTF-8 text, of at most 200 bytes"},
		{"clusters: {' ': {brokers: b}}", "line 1: name: every cluster needs one"},
		{one + `- name: "c\nd"`, "line 4: name: takes one line"},
		{one + "defaults:\n  brokers: c", "line 5: brokers: tells one cluster from another"},
		{one + "---\n" + one, "line 4: a second YAML document"},
		{one + "\tlinger: 1m", "line 4 has a tab"},
		{one + "# Z\xfcrich", "line 4: invalid"},
		{"```yaml\n" + one, "line 1: found character"},
		{"defaults: &a {<<: *a}\n" + one, "refer to themselves"},
		{bomb + "defaults: *a15\n" + one, "stand for too much"},
		{"clusters:\n" + strings.Repeat("- {name: a, brokers: b}\n", 1001), "line 1002: clusters: takes at most 1,000"},

		{one + "  sasl_password: *hunter2", "line 4: no anchor"},
		{one + "  sasl_password: !hunter2", "line 4: sasl_password: a value that begins with ! or &"},
		{one + "  sasl_password: &hunter2", "line 4: sasl_password: a value that begins with ! or &"},
		{one + "  sasl_password: {hunter2}", "line 4: sasl_password: takes one value"},
		{one + "  sasl_password: hunter2\n  sasl_password_file: f", "line 5: sasl_password_file: sasl_password and sasl_password_file are both set"},
		{one + "  linger: 1m\n    sasl_password=hunter2", "line 4: linger: takes a duration"},
		{one + "    sasl_password:hunter2", "line 3: brokers: takes addresses"},
		{one + "  slack_url: hunter2", "line 4: slack_url: takes one URL"},
		{one + "  prometheus_url: 'http://me:hunter2@[p'", "line 4: prometheus_url:"},
		{"clusters: [{name: a, brokers: 'me:hunter2@b'}]", "line 1: brokers: takes no user name or password: use sasl_username"},
		{"clusters: [{name: a, brokers: b, sasl_password: x,hunter2}]", "line 1: there is a key that is not known"},
		{"clusters: [{name: a, brokers: b, sasl_password:hunter2}]", "line 1: there is a key that is not known"},
	} {
		if _, err := ParseFile("f.yml", []byte(c[0]), nil); err == nil || !strings.HasPrefix(err.Error(), "f.yml: ") ||
			!strings.Contains(err.Error(), c[1]) || strings.ContainsAny(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.200q\ngot  %v\nwant %s", c[0], err, c[1])
		}
	}
}

func TestTheLimitsOfAFile(t *testing.T) {
	var full strings.Builder
	full.WriteString("clusters:\n")
	for i := range MaxClusters {
		fmt.Fprintf(&full, "- {name: c%d, brokers: b}\n", i)
	}
	path := filepath.Join(t.TempDir(), "clusters.yml")
	for content, want := range map[string]string{full.String(): "<nil>", full.String() + strings.Repeat("#", maxFileSize): "larger than 4 MiB"} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := ReadFile(path, nil); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	if _, err := ReadFile(filepath.Dir(path), nil); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("a directory: %v", err)
	}
}

func TestASecretGivenInPlaceOfItsFileIsNotShown(t *testing.T) {
	c := parse(t, "clusters: [{name: a, brokers: b, sasl_password_file: hunter2}]", nil).Clusters[0]
	_, err := c.Security.Choices()
	if got, want := c.InKeys(fmt.Sprint(err)), "sasl_password_file: cannot read the file that it names: no such file or directory"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestOnlySomeClustersNeedAKeyForTheDefaultPagerDutyURL(t *testing.T) {
	const content = `
defaults: {pagerduty_url: "https://eu"}
clusters:
  - {name: a, brokers: a, pagerduty_key: k}
  - {name: b, brokers: b}
discover: {region: eu-west-1}
`
	f := parse(t, content, nil)
	if got := keysOf(f.Clusters[0]) + ";" + keysOf(f.Clusters[1]); got != "pagerduty_key=k pagerduty_url=https://eu;" {
		t.Errorf("got %s", got)
	}
	if len(f.Warnings) != 1 || !strings.HasPrefix(f.Warnings[0], "line 5: this cluster has no pagerduty_key") {
		t.Errorf("warnings: %q", f.Warnings)
	}
	if _, err := ParseFile("", []byte("clusters: [{name: a, brokers: a, pagerduty_url: 'https://eu'}]"), nil); err == nil {
		t.Error("a cluster's own URL is taken without a key")
	}
}
