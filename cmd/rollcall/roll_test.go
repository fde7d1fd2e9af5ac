package main

import (
	"regexp"
	"testing"

	"rollcall/internal/testkit/golden"
)

func TestRollUsage(t *testing.T) {
	for line, want := range map[string]outcome{
		"roll 1 2 3":                   {2, "", "roll needs a restart command"},
		"roll --exec=":                 {2, "", "roll needs a restart command"},
		"roll --exec --dry-run":        {2, "", "roll needs a restart command"},
		"roll --exec true --timeout 0": {2, "", "--timeout must be more than 0"},
		"roll --exec true --wait 15":   {2, "", "takes a duration with a unit"},
		"roll 1 --exec true 2":         {2, "", "ROLLCALL_BROKERS is not set"},
	} {
		t.Run(line, func(t *testing.T) { want.check(t, execute(t.Context(), nil, line)) })
	}
}

func TestRollFlagsAreDocumented(t *testing.T) {
	flags := regexp.MustCompile(`(?m)^ +(--[a-z-]+)`).FindAllStringSubmatch(execute(t.Context(), nil, "roll --help").stdout, -1)
	if len(flags) == 0 {
		t.Fatal("the help has no flags")
	}
	for _, flag := range flags {
		golden.Mentions(t, "../../docs/roll.md", "`"+flag[1])
	}
}
