// Rollcall tells a Kafka rolling restart from a real incident.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/caarlos0/env/v11"
	"github.com/rs/zerolog"

	"rollcall/internal/config"
	"rollcall/internal/connect/access"
	"rollcall/internal/report"
)

func main() {
	zerolog.TimeFieldFormat = "2006-01-02T15:04:05.000Z07:00"
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal ends the process at once
	os.Exit(run(ctx, os.Args[1:], env.ToMap(os.Environ()), os.Stdout, os.Stderr))
}

// An exitStatus ends a command that has already said all there is to say.
type exitStatus int //nolint:errname // it is an outcome, and no fault

//nolint:errname // likewise
const (
	exitOK exitStatus = 0
	exitNo exitStatus = 1
	// exitTrouble is bad usage, a bad setting, or an answer that cannot be had.
	exitTrouble exitStatus = 2
)

func (s exitStatus) Error() string { return "exit status " + strconv.Itoa(int(s)) }

func run(ctx context.Context, args []string, environ map[string]string, stdout, stderr io.Writer) int {
	in := &invocation{args: args, environ: environ, stdout: stdout, stderr: stderr}
	in.discover = func(file *config.File) ([]config.Cluster, error) { return new(access.Finder).Find(ctx, file) }
	err := dispatch(ctx, in)
	if err == nil {
		return int(exitOK)
	}
	if status, ok := errors.AsType[exitStatus](err); ok {
		return int(status)
	}
	printError(stderr, errors.New(in.inKeys(err.Error())))
	return int(exitTrouble)
}

func printError(w io.Writer, err error) { fmt.Fprintln(w, "rollcall:", report.Text(err.Error())) }
