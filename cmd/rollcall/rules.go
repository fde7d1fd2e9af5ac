package main

import (
	"context"
	"io"
	"time"

	"rollcall/rules"
)

func printRules(_ context.Context, in *invocation) error {
	o := rules.Shipped()
	in.flags.StringVar(&o.Runbooks, "runbooks", o.Runbooks, "The `URL` at which your team can read docs/runbooks.")
	in.flags.StringVar(&o.Grafana, "grafana", o.Grafana, "The `URL` of the Grafana that has rollcall's dashboards.")
	in.flags.Func("interval", "Evaluate every `DURATION`, from 1s to 1m. The default is 5s.", setDuration(&o.Interval))
	in.flags.Func("ruler-delay", "The `DURATION` by which the ruler evaluates in the past: 0s for Prometheus, 30s for vmalert. The default suits any up to 1m.", func(text string) error {
		o.RulerDelay = new(time.Duration)
		return setDuration(o.RulerDelay)(text)
	})
	in.flags.StringSliceVar(&o.Expected, "expect", nil, "Page whenever nothing is scraped for these `CLUSTERS`, even if nothing ever was.")
	in.flags.StringSliceVar(&o.Retired, "retired", nil, "Forget these `CLUSTERS`, and any page that they left open.")
	in.flags.StringSliceVar(&o.InstanceLabels, "instance-label", nil, "Keep these target `LABELS` off the alerts: they differ between one cluster's instances.")
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	if in.cluster != "" {
		o.Expected = append(o.Expected, in.cluster)
	}
	text, err := rules.Generate(o)
	if err == nil {
		_, err = io.WriteString(in.stdout, text)
	}
	return err
}
