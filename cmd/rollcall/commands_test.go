package main

import (
	"context"
	"regexp"
	"strings"
	"testing"

	"rollcall/internal/config"
	"rollcall/internal/testkit/golden"
)

type variables = map[string]string

// An outcome is a command's exit status, and a phrase from each of its outputs.
// Where the phrase is empty, the output must be.
type outcome struct {
	status         int
	stdout, stderr string
}

func execute(ctx context.Context, environ variables, line string) outcome {
	var stdout, stderr strings.Builder
	status := run(ctx, strings.Fields(line), environ, &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

func (want outcome) check(t *testing.T, got outcome) {
	t.Helper()
	has := func(text, phrase string) bool { return strings.Contains(text, phrase) && (phrase != "" || text == "") }
	if got.status != want.status || !has(got.stdout, want.stdout) || !has(got.stderr, want.stderr) {
		t.Errorf("want %+v\ngot exit %d\nstdout: %s\nstderr: %s", want, got.status, got.stdout, got.stderr)
	}
}

func TestUsage(t *testing.T) {
	for line, want := range map[string]outcome{
		"--help":       {0, "Usage: rollcall [COMMAND]", ""},
		"-h":           {0, "ROLLCALL_BROKERS", ""},
		"help check":   {0, "--allow-fragile", ""},
		"check --help": {0, "--wait DURATION", ""},
		"--version":    {0, "rollcall devel (go1.", ""},

		"":            {2, "", "ROLLCALL_BROKERS is not set"},
		"stauts":      {2, "", `did you mean "rollcall status"?`},
		"help me":     {2, "", `"me" is not a command: there are serve,`},
		"--brokers=a": {2, "", "unknown flag --brokers: flags follow a command, and settings are environment variables"},
		"serve now":   {2, "", `unexpected argument "now"`},
		"status -x":   {2, "", "see rollcall status --help"},

		"rules --interval 30s --grafana https://grafana.example.com/": {0, "'https://grafana.example.com/d/rollcall-maintenance?", ""},
		"rules --expect orders,billing":                               {0, `absent(rollcall_up{kafka_cluster="billing"})`, ""},
		"rules --interval 5":                                          {2, "", "--interval"},

		// None of these may pass for a yes.
		"check -h kafka-2":          {2, "Usage: rollcall check", ""},
		"check -host kafka-2":       {2, "", "ROLLCALL_BROKERS is not set"},
		"check 2":                   {2, "", `unexpected argument "2"`},
		"check --broker":            {2, "", "needs an argument"},
		"check --broker=":           {2, "", "takes a broker id"},
		"check --broker --json":     {2, "", "takes a broker id"},
		"check --broker -1":         {2, "", "takes a broker id"},
		"check --broker 1,2":        {2, "", "takes a broker id"},
		"check --host=":             {2, "", "takes a broker's host"},
		"check --broker 1 --host a": {2, "", "name one broker"},
		"check --wait 15":           {2, "", "takes a duration with a unit"},
		"check --stable -5s":        {2, "", "takes a duration with a unit"},
	} {
		t.Run(line, func(t *testing.T) { want.check(t, execute(t.Context(), nil, line)) })
	}
}

func TestStampedVersion(t *testing.T) {
	version = "v1.2.3"
	defer func() { version = "" }()
	outcome{0, "rollcall v1.2.3 (", ""}.check(t, execute(t.Context(), nil, "version"))
}

func TestBadSettingStopsEveryCommandWithOneLine(t *testing.T) {
	for _, command := range []string{"serve", "status", "check", "audit"} {
		for name, value := range (variables{
			"ROLLCALL_LINGER": "25", "ROLLCALL_LINGR": "25m", "ROLLCALL_BROKERS": "a:b\nc", "ROLLCALL_TLS_CA_FILE": t.TempDir() + "/none",
		}) {
			environ := variables{"ROLLCALL_BROKERS": "kafka.invalid", "ROLLCALL_LISTEN": "127.0.0.1:0"}
			environ[name] = value
			ended, cancel := context.WithCancel(t.Context())
			cancel() // were the setting accepted, nothing would be dialled
			got := execute(ended, environ, command)
			outcome{2, "", "rollcall: " + name}.check(t, got)
			if strings.Count(got.stderr, "\n") != 1 {
				t.Errorf("%s: %q", command, got.stderr)
			}
		}
	}
}

func TestHelpAndDocsAreComplete(t *testing.T) {
	help := execute(t.Context(), nil, "--help").stdout
	for _, s := range config.Settings() {
		if s.Help == "" || !strings.Contains(help, s.Name+" ") {
			t.Errorf("--help does not explain %s", s.Name)
		}
	}
	for _, c := range commands() {
		golden.Mentions(t, "../../docs/commands.md", "`rollcall "+c.name+"`")
	}
	for _, command := range []string{"serve", "status", "check", "audit"} {
		for _, flag := range regexp.MustCompile(`(?m)^ +(--[a-z-]+)`).FindAllStringSubmatch(execute(t.Context(), nil, command+" --help").stdout, -1) {
			golden.Mentions(t, "../../docs/commands.md", "`"+flag[1])
		}
	}
}
