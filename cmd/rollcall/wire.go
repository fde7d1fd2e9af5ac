package main

import (
	"context"
	"errors"
	"io"
	"math"
	"path/filepath"
	"slices"

	"rollcall/internal/cli/wire"
	"rollcall/internal/config"
	"rollcall/internal/report"
	"rollcall/internal/wiring"
)

func wireAlerts(ctx context.Context, in *invocation) error {
	command := wire.New(in.flags)
	args, err := in.parse(0, math.MaxInt)
	out := in.flags.Lookup("out")
	if errors.Is(err, errAll) {
		if in.flags.Changed("rules") {
			return errors.New("--all does not go with --rules, which asks no cluster")
		}
		if command.WritesFiles() && !in.templated("out") {
			in.together = func(runs []*clusterRun) error { return wireTogether(command, runs) }
		}
	}
	if err != nil {
		return err
	}
	if !in.flags.Changed("rules") {
		if err := in.defaultServers(); err != nil {
			return err
		}
	}
	if in.all != nil && out.Changed && !command.WritesFiles() && !in.all.templated("out") {
		_ = out.Value.Set(filepath.Join(out.Value.String(), config.ClusterName(in.cluster).FileName())) // it takes any string
	}
	command.Deferred = in.all != nil && in.all.together != nil
	answer, err := command.Run(ctx, args, func() (wiring.Cluster, error) { return describeCluster(ctx, in) })
	if err != nil {
		if answer != nil && command.JSON {
			err = errors.Join(err, in.answer(answer, true))
		}
		return err
	}
	if command.Deferred {
		in.wiring = answer
		return nil
	}
	return in.printWiring(answer, command.JSON)
}

// wireTogether writes one set of files: one for each cluster would each lack the others' wiring.
func wireTogether(command *wire.Command, runs []*clusterRun) error {
	runs = slices.DeleteFunc(slices.Clone(runs), func(r *clusterRun) bool { return r.in.wiring == nil })
	if len(runs) == 0 {
		return nil
	}
	var answers []*wire.Answer
	for _, r := range runs {
		answers = append(answers, r.in.wiring)
	}
	if err := command.WriteAll(answers); err != nil {
		return err
	}
	for _, r := range runs {
		r.end(r.in.printWiring(r.in.wiring, command.JSON))
	}
	return nil
}

func (in *invocation) printWiring(answer *wire.Answer, asJSON bool) error {
	if err := in.answer(answer, asJSON); err != nil {
		return err
	}
	if !asJSON {
		if _, err := io.WriteString(in.stdout, answer.Diff()); err != nil {
			return err
		}
	}
	if !answer.Wired() {
		return exitNo
	}
	return nil
}

// defaultServers takes the servers from a clusters file where no flag names one, since they may differ by cluster.
func (in *invocation) defaultServers() error {
	if cfg, err := in.processSettings(); err != nil || cfg.ClustersFile == "" || in.flags.Changed("prometheus") || in.flags.Changed("alertmanager") {
		return nil //nolint:nilerr // whatever needs the settings reports them
	}
	environ, err := in.budgetsEnviron()
	if err != nil {
		return err
	}
	cfg, err := config.Load(environ)
	for name, value := range map[string]string{"prometheus": string(cfg.PrometheusURL), "alertmanager": string(cfg.AlertmanagerURL), "http-config": cfg.HTTPConfigFile} {
		if f := in.flags.Lookup(name); f != nil && !f.Changed {
			_ = f.Value.Set(value) // each takes any string
		}
	}
	return err
}

func describeCluster(ctx context.Context, in *invocation) (wiring.Cluster, error) {
	look, err := in.openLook(ctx)
	if err != nil {
		return wiring.Cluster{}, err
	}
	defer look.Close()
	round, err := look.Next(ctx)
	switch {
	case err != nil:
		return wiring.Cluster{}, errInterrupted
	case round.Blind != nil:
		return wiring.Cluster{}, errors.New(report.CannotSee(*round.Blind))
	case round.Cluster == nil:
		return wiring.Cluster{}, errors.New(round.Summary)
	}
	return wiring.ClusterOf(string(look.config.ClusterName), round.Assessment, look.config.RestartBudget), nil
}
