package main

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
)

func TestDemoArguments(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer taken.Close()

	for _, c := range []struct {
		args, listen string
		status       exitStatus
		want         string
	}{
		{"--list", "", exitOK, "lost-quorum"},
		{"--help", "", exitOK, "lost-quorum"},
		{"flood", "", exitTrouble, `"flood" is not a scenario: there are roll, crash,`},
		{"roll crash", "", exitTrouble, `unexpected argument "crash"`},
		{"Lost_Quorum", taken.Addr().String(), exitTrouble, "ROLLCALL_LISTEN: takes a free address"},
	} {
		var out strings.Builder
		status := run(t.Context(), strings.Fields("demo "+c.args), map[string]string{"ROLLCALL_LISTEN": c.listen}, &out, &out)
		if exitStatus(status) != c.status || !strings.Contains(out.String(), c.want) {
			t.Errorf("demo %s: exit %d with %q, want %d with %q", c.args, status, &out, c.status, c.want)
		}
	}
}

func TestDemoServesUntilInterruptedAndIgnoresARealClustersSettings(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	narration, stdout := io.Pipe()
	status := make(chan int, 1)
	go func() {
		defer stdout.Close()
		environ := map[string]string{"ROLLCALL_LISTEN": "127.0.0.1:0", "ROLLCALL_BROKERS": "127.0.0.1:1", "ROLLCALL_SASL_MECHANISM": "nonsense"}
		status <- run(ctx, []string{"demo"}, environ, stdout, stdout)
	}()

	var url string
	lines := bufio.NewScanner(narration)
	for lines.Scan() && !strings.Contains(lines.Text(), "rollcall  healthy") {
		if rest, found := strings.CutPrefix(lines.Text(), "  Metrics"); found {
			url = strings.TrimSpace(rest)
		}
	}
	go func() { _, _ = io.Copy(io.Discard, narration) }()

	resp, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	if body, _ := io.ReadAll(resp.Body); !strings.Contains(string(body), `rollcall_verdict{kafka_cluster="kafka",verdict="healthy"}`) {
		t.Errorf("%s gave:\n%s", url, body)
	}
	interrupt()
	if got := <-status; got != int(exitOK) {
		t.Errorf("exit %d after an interrupt", got)
	}
}
