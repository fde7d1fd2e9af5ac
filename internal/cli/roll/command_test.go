package roll

import (
	"bufio"
	"context"
	"io"
	"os"
	"strings"
	"testing"
)

func TestHostileValuesReachTheShellAsData(t *testing.T) {
	t.Chdir(t.TempDir())
	const hostile = "a  b; touch pwned $(touch pwned) `touch pwned` '\"\\ * {id} $HOME\ntouch pwned"
	for command, want := range map[Command]string{
		`printf '[%s]' {host}`:                       "[" + hostile + "]",
		`printf '[%s]' "<{rack}>"`:                   "[<" + hostile + ">]",
		`printf '[%s]' '<{rack}>'`:                   "[<" + hostile + ">]",
		`printf '[%s]' "it's {rack}" \'{rack}`:       "[it's " + hostile + "]['" + hostile + "]",
		`printf '[%s]' "$(printf %s '{rack}') {id}"`: "[" + hostile + " 2]",
		"printf '[%s]' \"`printf %s {rack}`\"":       "[" + hostile + "]",
		`(printf '[%s]' {rack} "$ROLL_HOST")`:        "[" + hostile + "][" + hostile + "]",
		`echo $(({port} + {broker})) '{id}'`:         "9094 2\n",
		`host=mine; echo ${host} {print} \{id}`:      "mine {print} {id}\n",
	} {
		target := Target{ID: 2, Host: hostile, Port: 9092, Rack: hostile}
		line, err := command.expand(target)
		var out strings.Builder
		if err == nil {
			err = Shell{Environ: map[string]string{"PATH": os.Getenv("PATH")}, Stdout: &out, Stderr: &out}.Run(t.Context(), line, target)
		}
		if err != nil || out.String() != want {
			t.Errorf("%s gave %q (%v), want %q", command, out.String(), err, want)
		}
	}
	if made, _ := os.ReadDir("."); len(made) > 0 {
		t.Errorf("a value was run, and made %v", made)
	}
}

func TestValuesThatCannotStayDataAreRefused(t *testing.T) {
	for _, tc := range []struct {
		command Command
		target  Target
		says    string
	}{
		{"ssh {host} reboot", Target{Host: "-oProxyCommand=id"}, "take for an option"},
		{"drain '{rack}'", Target{Rack: "--all"}, "take for an option"},
		{"ssh {host} drain {rack}", Target{Host: "kafka-1", Rack: "a;id"}, "second shell"},
		{"sudo /bin/bash -c 'drain {rack}'", Target{Rack: "$(id)"}, "second shell"},
		{"drain {rack}", Target{}, "gives none"},
		{"ssh {host} reboot", Target{ID: 1001, Dedicated: true}, "none for controller 1001"},
		{"ssh {host} reboot", Target{Host: "kafka-1", Rack: "a;id"}, ""},
		{"./restart.sh {rack}", Target{Rack: "row 7"}, ""},
	} {
		if _, err := tc.command.expand(tc.target); (err == nil) != (tc.says == "") || err != nil && !strings.Contains(err.Error(), tc.says) {
			t.Errorf("%s for %q: %v, want %q", tc.command, tc.target.Host+tc.target.Rack, err, tc.says)
		}
	}
}

func TestEndingACommandEndsWhatItStarted(t *testing.T) {
	if hasTerminal() {
		t.Skip("on a terminal the command shares our process group")
	}
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go func() {
		defer input.Close()
		_ = Shell{Environ: map[string]string{"PATH": os.Getenv("PATH")}, Stdout: input}.Run(ctx, "(echo started; sleep 60; echo survived) & wait", Target{})
	}()
	lines := bufio.NewReader(output)
	if _, err := lines.ReadString('\n'); err != nil {
		t.Fatal(err)
	}
	cancel()
	if rest, _ := io.ReadAll(lines); len(rest) > 0 {
		t.Errorf("its child went on to say %q", rest)
	}
}
