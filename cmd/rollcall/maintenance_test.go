package main

import "testing"

// None of these gets as far as a daemon: none is named, or there is no token.
func TestDeclarationUsage(t *testing.T) {
	const start = "maintenance start --for 1h "
	for line, want := range map[string]outcome{
		"help maintenance":         {0, "start --broker ID|--rack NAME", ""},
		"suppress --help":          {0, "off --for DURATION", ""},
		"maintenance start --help": {0, "--reason TEXT", ""},

		"maintenance":                  {2, "", "one of start, list, end"},
		"suppress --for 1h off":        {2, "", "one of off, on, and then by flags"},
		"suppress off":                 {2, "", "needs --for"},
		"suppress off --for 60":        {2, "", "takes a duration with a unit"},
		"suppress off --for 0":         {2, "", "from 1s to 30d"},
		"suppress off --for 1y":        {2, "", "from 1s to 30d"},
		"suppress off --broker 2":      {2, "", "unknown flag"},
		"maintenance start --broker 2": {2, "", "needs --for"},
		start:                          {2, "", "needs brokers or a rack"},
		start + "--broker kafka-2":     {2, "", "takes broker ids"},
		start + "--broker 2 --rack a":  {2, "", "not both"},
		start + "--rack a --rack b":    {2, "", "one rack"},
		start + "--rack a disk swap":   {2, "", `unexpected argument "disk"`},
		start + "--broker 1,2":         {2, "", "set ROLLCALL_ADMIN_TOKEN"},
		"maintenance list":             {2, "", "--daemon URL or ROLLCALL_DAEMONS"},
		"status --daemon=":             {2, "", "--daemon URL or ROLLCALL_DAEMONS"},

		// None of these may pass for "the only one".
		"maintenance end --broker=":           {2, "", "takes broker ids"},
		"maintenance end --rack=":             {2, "", "one rack"},
		"maintenance end 2":                   {2, "", "not the id of any maintenance"},
		"maintenance end m-038966de --rack a": {2, "", "only one of them"},
	} {
		t.Run(line, func(t *testing.T) { want.check(t, execute(t.Context(), nil, line)) })
	}
}
