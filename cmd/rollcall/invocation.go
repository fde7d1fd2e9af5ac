package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/rs/zerolog"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"rollcall/internal/cli/wire"
	"rollcall/internal/config"
	"rollcall/internal/report"
)

// An invocation is all that a command may touch of the world outside.
type invocation struct {
	command        command
	flags          *pflag.FlagSet
	args           []string
	environ        map[string]string
	stdout, stderr io.Writer

	// cluster is the value of --cluster, which parse gives every command. It may be empty.
	cluster string
	// file is ROLLCALL_CLUSTERS_FILE, once it has been read.
	file *config.File
	// discover runs its searches. undiscovered says why clusters may be missing from it since.
	discover     func(*config.File) ([]config.Cluster, error)
	undiscovered error

	// takesAll is set for a command that has --all.
	takesAll bool
	// all is the invocation with --all, in the one that it makes for each cluster.
	all *invocation
	// together, if a command sets it, is given every cluster's run before any is printed.
	together func([]*clusterRun) error
	// wiring is what wire leaves for that.
	wiring *wire.Answer
	// listClusters may be set before parse, by a command for which --all does not
	// always mean the clusters of the settings. It returns nil where it does.
	listClusters func(context.Context) ([]string, error)
}

// parse reads the flags that the command has defined, and returns the rest.
func (in *invocation) parse(minArgs, maxArgs int) ([]string, error) {
	in.flags.SortFlags = false
	in.flags.SetOutput(io.Discard)
	in.flags.Func("cluster", "The `NAME` of the cluster, where there are several.", in.setCluster)
	all := false
	if in.takesAll {
		in.flags.BoolVar(&all, "all", false, "Do so for every cluster, and exit as the worst does.")
	}
	err := in.flags.ParseAll(in.longFlags(), in.setFlag)
	switch {
	case errors.Is(err, pflag.ErrHelp):
		in.printUsage()
		if len(in.args) > 1 {
			return nil, exitTrouble // to a script, "check -h kafka-2" must not look like a yes
		}
		return nil, exitOK
	case err != nil:
	case in.flags.NArg() < minArgs:
		err = fmt.Errorf("%s needs %s", in.command.name, in.command.args)
	case in.flags.NArg() > maxArgs:
		err = fmt.Errorf("unexpected argument %q", in.flags.Arg(maxArgs))
	case all && in.all == nil:
		return nil, errAll
	default:
		return in.flags.Args(), nil
	}
	return nil, fmt.Errorf("%w (see rollcall %s --help)", err, in.command.name)
}

// setCluster refuses what an unset shell variable leaves, and a second name.
func (in *invocation) setCluster(name string) error {
	if name = strings.TrimSpace(name); name == "" || in.cluster != "" && in.cluster != name {
		return errors.New("takes the name of one cluster")
	}
	in.cluster = name
	return nil
}

// longFlags also takes -json for --json, as Go's and Java's tools do.
func (in *invocation) longFlags() []string {
	args := slices.Clone(in.args)
	for i, arg := range args {
		name, _, _ := strings.Cut(arg, "=")
		if name, dashed := strings.CutPrefix(name, "-"); dashed && in.flags.Lookup(name) != nil {
			args[i] = "-" + arg
		}
	}
	return args
}

// processSettings are the environment's alone: it reads no clusters file, and takes
// no notice of --cluster. They are for a command that asks a daemon, and not Kafka.
func (in *invocation) processSettings() (config.Config, error) { return config.Load(in.environ) }

// settings are those of the one cluster that the command is about.
func (in *invocation) settings() (config.Config, error) {
	c, err := in.chosenCluster()
	return c.Config, err
}

func (in *invocation) chosenCluster() (config.Cluster, error) {
	cfg, err := in.processSettings()
	if err != nil {
		return config.Cluster{}, err
	}
	if cfg.ClustersFile == "" {
		if in.cluster != "" && in.cluster != string(cfg.ClusterName) {
			return config.Cluster{}, fmt.Errorf("there is no cluster %q: ROLLCALL_CLUSTERS_FILE is not set, and the one cluster is %q", in.cluster, cfg.ClusterName)
		}
		return config.Cluster{Config: cfg, Environ: in.environ}, nil
	}
	if err := in.readFile(cfg.ClustersFile); err != nil {
		return config.Cluster{}, err
	}
	if c, err := in.file.Find(in.cluster); err == nil && in.cluster != "" {
		return c, nil // a listed cluster does not depend on MSK's API
	}
	in.addDiscovered()
	c, err := in.file.Find(in.cluster)
	if in.undiscovered != nil && (err != nil || in.cluster == "") {
		return config.Cluster{}, in.undiscovered
	}
	return c, err
}

func (in *invocation) readFile(path string) (err error) {
	if in.file == nil {
		in.file, err = config.ReadFile(path, in.environ)
	}
	return err
}

// addDiscovered runs the file's searches, once.
func (in *invocation) addDiscovered() {
	if len(in.file.Searches) > 0 {
		found, failure := in.discover(in.file)
		whole, leftOut := in.file.With(found)
		in.file, in.undiscovered = whole, cmp.Or(failure, leftOut)
	}
}

// budgetsEnviron is for a command that needs no cluster, and takes the budgets of the one that is named.
func (in *invocation) budgetsEnviron() (map[string]string, error) {
	if cfg, err := in.processSettings(); err == nil && in.cluster == "" && cfg.ClustersFile != "" {
		if err := in.readFile(cfg.ClustersFile); err != nil {
			return nil, err
		}
		if len(in.file.Clusters) > 1 || len(in.file.Searches) > 0 {
			return in.file.Defaults(), nil
		}
	}
	c, err := in.chosenCluster()
	return c.Environ, err
}

// inKeys words a message about the cluster's settings as they were written.
func (in *invocation) inKeys(message string) string {
	if in.file == nil {
		return message
	}
	c, err := in.file.Find(in.cluster)
	if err != nil {
		return message
	}
	return c.InKeys(message)
}

// warn tells of settings that may not do what was meant, for a command that keeps no log.
func (in *invocation) warn(cfg config.Config) {
	for _, warning := range cfg.Warnings() {
		fmt.Fprintln(in.stderr, "rollcall: warning:", warning)
	}
}

// logger writes to standard error: for a person on a terminal, else as JSON.
func (in *invocation) logger(cfg config.Config) zerolog.Logger {
	out := in.stderr
	if isTerminal(out) {
		out = report.Console(out, in.hasColor(out))
	}
	return zerolog.New(zerolog.SyncWriter(out)).Level(cfg.LogLevel.Level).With().Timestamp().Logger()
}

func (in *invocation) hasColor(w io.Writer) bool {
	return isTerminal(w) && in.environ["NO_COLOR"] == "" && in.environ["TERM"] != "dumb"
}

func isTerminal(w io.Writer) bool {
	file, ok := w.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// terminalWidth is 0 for anything but a terminal.
func terminalWidth(w io.Writer) (width int) {
	if file, ok := w.(*os.File); ok {
		width, _, _ = term.GetSize(int(file.Fd()))
	}
	return width
}
