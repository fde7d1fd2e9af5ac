package main

import (
	"cmp"
	"context"
	"errors"

	"rollcall/internal/cli/control"
)

// A remote is the daemons that a command calls in place of Kafka.
type remote struct {
	in             *invocation
	daemons        []string
	httpConfigFile string
	asJSON         bool
}

func (in *invocation) remoteFlags() *remote {
	r := &remote{in: in}
	in.flags.StringArrayVar(&r.daemons, "daemon", nil, "The `URL` of a running daemon. Repeat it for each instance. Default: ROLLCALL_DAEMONS.")
	in.flags.StringVar(&r.httpConfigFile, "http-config", "", "Prometheus's HTTP client `FILE`, for a daemon behind TLS or a password.")
	in.flags.BoolVar(&r.asJSON, "json", false, "Print JSON, as the daemon's API does.")
	return r
}

// named is for a command that can do without a daemon. A bad setting is left for it to report.
func (r *remote) named() bool {
	cfg, _ := r.in.processSettings()
	return len(r.daemons) > 0 || cfg.Daemons != ""
}

func (r *remote) client(withToken bool) (*control.Client, error) {
	cfg, err := r.in.processSettings()
	if err != nil {
		return nil, err
	}
	o := control.Options{Daemons: r.daemons, Cluster: r.in.cluster, HTTPConfigFile: cmp.Or(r.httpConfigFile, cfg.DaemonsHTTPConfigFile)}
	if len(o.Daemons) == 0 {
		o.Daemons = []string{cfg.Daemons}
	}
	if !withToken {
		return control.New(o)
	}
	// On a fleet daemon's own host, the file may give this cluster a token of its own.
	if cfg.ClustersFile != "" {
		if own, err := r.in.settings(); err == nil {
			cfg = own
		}
	}
	if !cfg.Control.On() {
		return nil, errors.New("set ROLLCALL_ADMIN_TOKEN or ROLLCALL_ADMIN_TOKEN_FILE to the token that the daemons have")
	}
	if o.Token, err = cfg.Control.ReadToken(); err != nil {
		return nil, err
	}
	return control.New(o)
}

type remoteCommand func(*control.Client) (control.Outcome, error)

func (r *remote) read(ctx context.Context, do remoteCommand) error { return r.run(ctx, false, do) }

func (r *remote) change(ctx context.Context, do remoteCommand) error { return r.run(ctx, true, do) }

func (r *remote) run(ctx context.Context, withToken bool, do remoteCommand) error {
	client, err := r.client(withToken)
	if err != nil {
		return err
	}
	defer client.Close()
	outcome, err := do(client)
	switch {
	case ctx.Err() != nil && withToken:
		return errors.New("interrupted: rollcall maintenance list shows which daemons took the command")
	case ctx.Err() != nil:
		return errInterrupted
	case err != nil:
		return err
	}
	outcome.Color = r.in.hasColor(r.in.stdout)
	err = r.in.answer(outcome, r.asJSON)
	for _, failure := range outcome.Failures() {
		printError(r.in.stderr, errors.New(failure))
	}
	switch reached, missed := outcome.Reached(); {
	case err != nil:
		return err
	case reached == 0 || outcome.Unseen:
		return exitTrouble
	case missed > 0:
		return exitNo
	}
	return nil
}

// clusters gives --all its names. It returns nil where no daemon is named.
func (r *remote) clusters(ctx context.Context) ([]string, error) {
	if !r.named() {
		return nil, nil
	}
	client, err := r.client(false)
	if err != nil {
		return nil, err
	}
	defer client.Close()
	return client.Clusters(ctx)
}
