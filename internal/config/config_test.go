package config

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"rollcall/detector"
)

func load(t *testing.T, name, value string) Config {
	t.Helper()
	c, err := Load(map[string]string{name: value})
	if err != nil {
		t.Fatalf("%s=%q: %v", name, value, err)
	}
	return c
}

func TestEmptyMeansUnset(t *testing.T) {
	for _, s := range Settings() {
		if got := load(t, s.Name, ""); !reflect.DeepEqual(got, Default()) {
			t.Errorf("an empty %s gives %+v", s.Name, got)
		}
	}
	if got := Default().Detector(); got != detector.DefaultConfig() {
		t.Errorf("default budgets are %+v", got)
	}
}

func TestEverySettingHasHelp(t *testing.T) {
	for _, s := range Settings() {
		if !strings.HasPrefix(s.Name, prefix) || s.Help == "" {
			t.Errorf("%+v lacks the prefix or its help", s)
		}
	}
}

func TestEveryBudgetReachesTheDetector(t *testing.T) {
	c, err := Load(map[string]string{
		"ROLLCALL_POLL_INTERVAL": "500ms", "ROLLCALL_CONFIRM": "0", "ROLLCALL_RESTART_BUDGET": "3s",
		"ROLLCALL_CRASH_BUDGET": "4s", "ROLLCALL_UNREACHABLE_BUDGET": "5s", "ROLLCALL_STALL_BUDGET": "6s",
		"ROLLCALL_CATCHUP_BUDGET": "7s", "ROLLCALL_SUPPRESS_LIMIT": "2s", "ROLLCALL_LINGER": "0s",
		"ROLLCALL_MAX_RESTARTS": "9", "ROLLCALL_RACK_ROLLS": "Yes",
	})
	const s = time.Second
	want := detector.Config{
		PollInterval: s, RestartBudget: 3 * s, CrashBudget: 4 * s, UnreachableBudget: 5 * s,
		StallBudget: 6 * s, CatchupBudget: 7 * s, SuppressLimit: 2 * s, MaxRestarts: 9, RackRolls: true,
	}
	if err != nil || c.Detector() != want {
		t.Errorf("got %+v, %v", c.Detector(), err)
	}
}

func TestBrokersAsPeoplePasteThem(t *testing.T) {
	for pasted, want := range map[string]string{
		"a:9092,b:9093":                       "a:9092 b:9093",
		" a:1, b:2 ,\r\n c:3;d:4,\n":          "a:1 b:2 c:3 d:4",
		`"a:1,b:2"`:                           "a:1 b:2",
		`'a:1', 'b:2'`:                        "a:1 b:2",
		`["a:1", "[::1]:2"]`:                  "a:1 [::1]:2",
		"[a:1 b:2]":                           "a:1 b:2",
		"SASL_SSL://a:1,PLAINTEXT://b_1:2/":   "a:1 b_1:2",
		"bootstrap.servers = a:1,\\\n  b:2":   "a:1 b:2",
		"a a:9092 10.0.0.1":                   "a:9092 10.0.0.1:9092",
		"[::1]:1,[2001:db8::1],2001:db8::2":   "[::1]:1 [2001:db8::1]:9092 [2001:db8::2]:9092",
		"b-1.c.kafka.example.com.:9098":       "b-1.c.kafka.example.com.:9098",
		"[fe80::1%eth0]:9093,SSL://[::1]:909": "[fe80::1%eth0]:9093 [::1]:909",
	} {
		if got := strings.Join(load(t, "ROLLCALL_BROKERS", pasted).Brokers, " "); got != want {
			t.Errorf("%q gives %q, want %q", pasted, got, want)
		}
	}
}

func TestListenAddresses(t *testing.T) {
	for typed, want := range map[string]Listen{
		"8080": ":8080", ":0": ":0", "localhost": "localhost:19308", "http://127.0.0.1:80/": "127.0.0.1:80", "::1": "[::1]:19308",
	} {
		if got := load(t, "ROLLCALL_LISTEN", typed).Listen; got != want {
			t.Errorf("%q gives %q, want %q", typed, got, want)
		}
	}
}

func TestDurationsAsPeopleTypeThem(t *testing.T) {
	for _, typed := range []string{"90m", "1.5h", "1h30m", "1h 30m", "90 min", "90 Minutes", "1 hour 30 mins", `"5400s"`, "5400000ms\n"} {
		if got := load(t, "ROLLCALL_SUPPRESS_LIMIT", typed).SuppressLimit; got != 90*time.Minute {
			t.Errorf("%q gives %v", typed, got)
		}
	}
	if got := load(t, "ROLLCALL_SUPPRESS_LIMIT", "2 days").SuppressLimit; got != 48*time.Hour {
		t.Errorf("2 days gives %v", got)
	}
}

func TestIgnoredTopicsMatchWholeNames(t *testing.T) {
	topics := []string{"test", "test-1", "latest", "tmp", "tmp.a", "a.tmp"}
	for pattern, want := range map[string]string{
		"test":           "test",
		"test.*":         "test test-1",
		"test|tmp":       "test tmp",
		"test, tmp":      "test tmp",
		"test\ntmp":      "test tmp",
		"(?i)TEST|TMP":   "test tmp",
		"t[a-z]{2,3}":    "test tmp",
		"[^.]+":          "test test-1 latest tmp",
		"^test":          "test test-1",
		"tmp$":           "tmp a.tmp",
		"^(test|tmp)":    "test test-1 tmp tmp.a",
		"^tmp|test":      "test tmp tmp.a",
		`"test","tmp"`:   "test tmp",
		`'test' 'tmp.*'`: "test tmp tmp.a",
		"test; tmp;":     "test tmp",
		"^tmp;":          "tmp tmp.a",
		`te;?st|"*tmp`:   "test tmp",
		"test[!-;]1":     "test-1",
		"test-*":         "test",
		"test|":          "test",
		"^tmp|":          "tmp tmp.a",
		"^(a|b)\\.|test": "test a.tmp",
	} {
		ignore := load(t, "ROLLCALL_IGNORE_TOPICS", pattern).Detector().IgnoreTopics
		matched := slices.DeleteFunc(slices.Clone(topics), func(topic string) bool { return !ignore.MatchString(topic) })
		if got := strings.Join(matched, " "); got != want {
			t.Errorf("%q matches %q, want %q", pattern, got, want)
		}
	}
}

func TestAPatternThatMissesWhatWasMeantIsWarnedOf(t *testing.T) {
	for pattern, want := range map[string]string{
		"team-*": `repeats the "-"`, "a.*,tmp*": `repeats the "p"`, `team\.*`: `repeats the "."`, "/tmp/": `contain "/tmp/"`, "a:b": `contain "a:b"`,
		`["orders", "tmp"]`: "brackets", "[orders, tmp]": "brackets",
		"team-.*": "", `"a","b"`: "", `tmp-\d*`: "", "[a-z]*-tmp": "", "(?i)tmp": "",
	} {
		got := strings.Join(load(t, "ROLLCALL_IGNORE_TOPICS", pattern).Warnings(), "")
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s gives %q, want %q", pattern, got, want)
		}
	}
}

func TestEveryPathMayStartAtHome(t *testing.T) {
	paths, want := 0, 0
	for _, s := range Settings() {
		if strings.HasSuffix(s.Name, "_FILE") || s.Name == "ROLLCALL_STATE_DIR" || s.Name == "ROLLCALL_CLIENT_PROPERTIES" {
			want += 3
		}
		for _, typed := range []string{"~/st", `"$HOME/st"`, "${HOME}/st"} {
			if c, _ := Load(map[string]string{s.Name: typed, "HOME": "/home/me"}); strings.Contains(fmt.Sprint(c), "/home/me/st") {
				paths++
			}
		}
	}
	if paths != want {
		t.Errorf("%d were expanded, want %d: three spellings of each path", paths, want)
	}
	if got := load(t, "ROLLCALL_STATE_DIR", "./~/a~").StateDir; got != "./~/a~" {
		t.Errorf("got %q", got)
	}
}

func TestBadValuesNameTheVariableAndWhatItTakes(t *testing.T) {
	for name, values := range map[string][]string{
		"ROLLCALL_BROKERS":           {"a:b", "a:70000", "a:0", ":9092", "9092", "a:", "a:1:2", "zk:2181/kafka", "${BROKERS}", "me:hunter2@a:1", "10.0.0.256"},
		"ROLLCALL_CLUSTER_NAME":      {"a\nb", "\xff", strings.Repeat("x", 201)},
		"ROLLCALL_LISTEN":            {"a:b", "99999"},
		"ROLLCALL_STATE_DIR":         {"~/st", "~kafka/st"},
		"ROLLCALL_LOG_LEVEL":         {"loud"},
		"ROLLCALL_POLL_INTERVAL":     {"0", "5", "1h"},
		"ROLLCALL_CONFIRM":           {"-1s", "soon", "1s\nx"},
		"ROLLCALL_RESTART_BUDGET":    {"0", "20", "1 30m", "9999999h"},
		"ROLLCALL_MAX_RESTARTS":      {"0", "-1", "1.5", "three"},
		"ROLLCALL_RACK_ROLLS":        {"maybe"},
		"ROLLCALL_TLS":               {"maybe"},
		"ROLLCALL_SASL_MECHANISM":    {"hunter2"},
		"ROLLCALL_MSK_CLUSTER_ARN":   {"prod"},
		"ROLLCALL_MSK_POLL_INTERVAL": {"0"},
		"ROLLCALL_IGNORE_TOPICS":     {"tmp-.* # but not orders", "(", "*-tmp", "a)|(b"},
	} {
		for _, value := range values {
			_, err := Load(map[string]string{name: value})
			if err == nil || !strings.HasPrefix(err.Error(), name+": takes ") || strings.Contains(err.Error(), "\n") || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s=%q gives %v", name, value, err)
			}
		}
	}
}

func TestNearMissesStopStartUp(t *testing.T) {
	for typed, meant := range map[string]string{
		"ROLLCALL_BROKER":           "ROLLCALL_BROKERS",
		"ROLLCALL_RESTART_BUGDET":   "ROLLCALL_RESTART_BUDGET",
		"ROLLCALL_CATCH_UP_BUDGET":  "ROLLCALL_CATCHUP_BUDGET",
		"ROLLCALL_LINGER_MS":        "ROLLCALL_LINGER",
		"ROLLCALL_LINGRE":           "ROLLCALL_LINGER",
		"ROLLCALL_TSL":              "ROLLCALL_TLS",
		"ROLLCALL_SSL_CA_FILE":      "ROLLCALL_TLS_CA_FILE",
		"ROLLCALL_POLL":             "ROLLCALL_POLL_INTERVAL",
		"ROLLCALL_LISTEN_ADDRESS":   "ROLLCALL_LISTEN",
		"rollcall_confirm":          "ROLLCALL_CONFIRM",
		"ROLLCALL_IGNORED_TOPICS":   "ROLLCALL_IGNORE_TOPICS",
		"ROLLCALL_UNREACHABLEBUDGE": "ROLLCALL_UNREACHABLE_BUDGET",
	} {
		if _, err := Load(map[string]string{typed: "1"}); err == nil || err.Error() != typed+" is not a setting: did you mean "+meant+"?" {
			t.Errorf("%s gives %v", typed, err)
		}
	}
}

func TestOtherNamesPass(t *testing.T) {
	for _, injected := range []string{
		"ROLLCALL_PORT", "ROLLCALL_SERVICE_HOST", "ROLLCALL_SERVICE_PORT", "ROLLCALL_SERVICE_PORT_HTTP_METRICS",
		"ROLLCALL_PORT_19308_TCP", "ROLLCALL_PORT_19308_TCP_ADDR", "ROLLCALL_BROKERS_SERVICE_HOST", "ROLLCALL_TLS_PORT", "PATH",
	} {
		if c := load(t, injected, "tcp://10.0.0.1:19308"); c.Unknown != nil {
			t.Errorf("%s is reported as unknown", injected)
		}
	}
	for _, own := range []string{"ROLLCALL_VERSION", "ROLLCALL_TAG", "ROLLCALL_URL", "ROLLCALL_IMAGE", "ROLLCALL_BIN"} {
		if c := load(t, own, "1"); !slices.Equal(c.Unknown, []string{own}) {
			t.Errorf("%s gives unknown names %q", own, c.Unknown)
		}
	}
}

func TestPasswordsAreTakenAsTheyAre(t *testing.T) {
	const password = ` "$HOME" `
	if got := load(t, "ROLLCALL_SASL_PASSWORD", password).Security.Password; got != password {
		t.Errorf("got %q", string(got))
	}
}

func TestAnARNSuppliesTheNameUnlessOneIsSet(t *testing.T) {
	for name, want := range map[string]ClusterName{"": "orders", "kafka": "kafka"} {
		c, err := Load(map[string]string{
			"ROLLCALL_MSK_CLUSTER_ARN": "arn:aws:kafka:eu-west-1:111122223333:cluster/orders/abc-2", "ROLLCALL_CLUSTER_NAME": name,
		})
		if err != nil || c.ClusterName != want {
			t.Errorf("with %q the name is %q, %v", name, c.ClusterName, err)
		}
	}
}

func TestBudgetsChangesOnlyWhatIsSet(t *testing.T) {
	base := load(t, "ROLLCALL_IGNORE_TOPICS", "tmp").Detector()
	base.Linger, base.RackRolls = 0, true
	got, err := Budgets(map[string]string{"ROLLCALL_CONFIRM": "3s"}, base)
	if base.Confirm = 3 * time.Second; err != nil || got != base {
		t.Errorf("got %+v, %v", got, err)
	}
}
