package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/rs/zerolog"

	"rollcall/internal/daemon"
	"rollcall/internal/report"
)

func testReceivers(ctx context.Context, in *invocation) error {
	test := in.flags.Bool("test", false, "Send each receiver a test page and its resolve, and ping the heartbeat. It may wake whoever is on call.")
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	if !*test {
		return errors.New("notify needs --test, which sends a real page (see rollcall notify --help)")
	}
	cfg, err := in.settings()
	if err != nil {
		return err
	}
	notifier, err := daemon.NewNotifier(cfg, buildVersion(), zerolog.Nop())
	if err != nil {
		return err
	}
	if notifier == nil {
		return errors.New("there is no receiver to test: set ROLLCALL_PAGERDUTY_KEY, ROLLCALL_SLACK_URL, ROLLCALL_WEBHOOK_URL, ROLLCALL_HEARTBEAT_URL or ROLLCALL_CLOUDWATCH_NAMESPACE")
	}
	results := notifier.Test(ctx)
	if err := ctx.Err(); err != nil {
		return err
	}
	var outcome error
	for _, r := range results {
		verdict, detail := "ok", "it accepted "+r.Sent
		if r.Err != nil {
			verdict, detail, outcome = "FAILED", r.Err.Error(), exitNo
		}
		if _, err := fmt.Fprintf(in.stdout, "%-10s  %-6s  %s\n", r.Receiver, verdict, report.Text(detail)); err != nil {
			return err
		}
	}
	return outcome
}
