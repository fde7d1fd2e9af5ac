package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"rollcall/internal/config"
	"rollcall/internal/report"
)

const (
	// clustersAtOnce bounds the connections, and the load on a Prometheus that the clusters share.
	clustersAtOnce = 16
	// clusterPlaceholder, in any flag's value, stands for the cluster's name under --all.
	clusterPlaceholder = "{cluster}"
)

// errAll is how parse stops a command that is to be run for each cluster instead.
var errAll = errors.New("--all")

type runFunc = func(context.Context, *invocation) error

// withAll gives a command the flag --all.
func withAll(run runFunc) runFunc {
	return func(ctx context.Context, in *invocation) error {
		in.takesAll = true
		if err := run(ctx, in); !errors.Is(err, errAll) {
			return err
		}
		if in.cluster != "" {
			return errors.New("--all does not go with --cluster")
		}
		names, err := in.clusterNames(ctx)
		if err != nil {
			return err
		}
		// Clusters that may be missing must not pass for sound ones.
		err = in.runEach(ctx, names, run)
		return cmp.Or(in.undiscovered, err)
	}
}

func (in *invocation) clusterNames(ctx context.Context) (names []string, err error) {
	if in.listClusters != nil {
		if names, err = in.listClusters(ctx); names != nil || err != nil {
			return names, err
		}
	}
	cfg, err := in.processSettings()
	if err != nil || cfg.ClustersFile == "" {
		return []string{string(cfg.ClusterName)}, err
	}
	if err := in.readFile(cfg.ClustersFile); err != nil {
		return nil, err
	}
	if in.addDiscovered(); len(in.file.Clusters) == 0 {
		_, err := in.file.Find("")
		return nil, cmp.Or(in.undiscovered, err)
	}
	for _, c := range in.file.Clusters {
		names = append(names, c.Name())
	}
	return names, nil
}

// templated reports whether a flag of an invocation with --all has the cluster's name in it.
func (in *invocation) templated(flag string) bool {
	return strings.Contains(in.flags.Lookup(flag).Value.String(), clusterPlaceholder)
}

// A clusterRun is a command's run for one cluster.
type clusterRun struct {
	in             *invocation
	stdout, stderr bytes.Buffer
	status         exitStatus
	failure        string
	done           chan struct{}
}

func (in *invocation) runFor(name string) *clusterRun {
	r := &clusterRun{done: make(chan struct{})}
	r.in = &invocation{
		command: in.command, flags: pflag.NewFlagSet(in.command.name, pflag.ContinueOnError), args: in.args, environ: in.environ,
		stdout: &r.stdout, stderr: &r.stderr, cluster: name, file: in.file, takesAll: true, all: in,
	}
	return r
}

// setFlag puts the cluster's name for the placeholder under --all, escaped for what the flag takes.
func (in *invocation) setFlag(flag *pflag.Flag, value string) error {
	if in.all == nil {
		return in.flags.Set(flag.Name, value)
	}
	name := in.cluster
	switch takes, _ := pflag.UnquoteUsage(flag); takes {
	case "FILE", "DIR":
		name = config.ClusterName(name).FileName()
	case "URL":
		name = config.ClusterName(name).Segment()
	case "MATCHERS", "ID=MATCHERS":
		name = strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(name)
	}
	return in.flags.Set(flag.Name, strings.ReplaceAll(value, clusterPlaceholder, name))
}

// runEach prints the answers in the clusters' order, each as soon as it can, and ends as the worst did.
func (in *invocation) runEach(ctx context.Context, names []string, run runFunc) error {
	runs := make([]*clusterRun, len(names))
	for i, name := range names {
		runs[i] = in.runFor(name)
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	finished := make(chan struct{})
	go func() {
		var running errgroup.Group
		running.SetLimit(clustersAtOnce)
		for _, r := range runs {
			running.Go(func() error { r.run(ctx, run); return nil })
		}
		_ = running.Wait() // each run keeps its own error
		close(finished)
	}()
	if in.together != nil {
		if <-finished; ctx.Err() != nil {
			return errInterrupted
		}
		if err := in.together(runs); err != nil {
			return err
		}
	}

	asJSON, _ := in.flags.GetBool("json")
	worst, documents := exitOK, []json.RawMessage{}
	for _, r := range runs {
		if <-r.done; ctx.Err() != nil {
			return errInterrupted
		}
		if worst = max(worst, r.status); asJSON {
			documents = append(documents, r.document())
		} else if err := r.print(in.stdout); err != nil {
			return err
		}
		for line := range strings.Lines(r.stderr.String()) {
			fmt.Fprint(in.stderr, r.name(), ": ", line)
		}
	}
	if asJSON {
		return cmp.Or[error](report.JSON(in.stdout, map[string][]json.RawMessage{"clusters": documents}), worst)
	}
	_, err := io.WriteString(in.stdout, report.Fold(tally(runs), terminalWidth(in.stdout)))
	return cmp.Or[error](err, worst)
}

func (r *clusterRun) name() string { return report.Text(r.in.cluster) }

func (r *clusterRun) run(ctx context.Context, run runFunc) {
	defer close(r.done)
	defer func() {
		if value := recover(); value != nil {
			r.end(fmt.Errorf("panic: %v", value))
		}
	}()
	if ctx.Err() == nil {
		r.end(run(ctx, r.in))
	}
}

func (r *clusterRun) end(err error) {
	if status, ok := errors.AsType[exitStatus](err); ok {
		r.status = status
	} else if err != nil {
		r.status, r.failure = exitTrouble, r.in.inKeys(err.Error())
	}
}

func (r *clusterRun) print(w io.Writer) error {
	text := "== " + r.name() + " ==\n" + r.stdout.String()
	if r.failure != "" {
		text += "rollcall: " + report.Text(r.failure) + "\n"
	}
	_, err := io.WriteString(w, text+"\n")
	return err
}

// document is the command's own JSON, with the cluster's name and how it ended.
func (r *clusterRun) document() json.RawMessage {
	fields := map[string]json.RawMessage{}
	_ = json.Unmarshal(r.stdout.Bytes(), &fields) // a command that failed may have printed none
	fields["kafka_cluster"], _ = json.Marshal(r.in.cluster)
	fields["exit_status"], _ = json.Marshal(int(r.status))
	if r.failure != "" {
		fields["error"], _ = json.Marshal(r.failure)
	}
	document, _ := json.Marshal(fields)
	return document
}

func tally(runs []*clusterRun) string {
	byStatus := map[exitStatus][]string{}
	for _, r := range runs {
		byStatus[r.status] = append(byStatus[r.status], r.name())
	}
	sentences := []string{report.Count(len(runs), "cluster") + "."}
	for _, status := range []exitStatus{exitTrouble, exitNo} {
		if names := byStatus[status]; names != nil {
			sentences = append(sentences, fmt.Sprintf("Exit status %d: %s.", status, strings.Join(names, ", ")))
		}
	}
	return strings.Join(sentences, " ") + "\n"
}
