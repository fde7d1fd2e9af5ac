package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"text/tabwriter"

	"rollcall/internal/cli/demo"
	"rollcall/internal/config"
)

const (
	demoListen = "127.0.0.1:19308"
	// demoWidth is the longest line of narration, on a terminal that is no narrower.
	demoWidth = 100
)

func runDemo(ctx context.Context, in *invocation) error {
	list := in.flags.Bool("list", false, "List the scenarios.")
	once := in.flags.Bool("once", false, "Stop after the scenario, instead of playing it again.")
	args, err := in.parse(0, 1)
	if errors.Is(err, exitOK) {
		fmt.Fprint(in.stdout, "\nScenarios, the default first:\n")
		return listStories(in, "  ")
	}
	if err != nil {
		return err
	}
	if *list {
		return listStories(in, "")
	}
	story, err := findStory(args)
	if err != nil {
		return err
	}
	cfg, err := demoSettings(in.environ, in.cluster)
	if err != nil {
		return err
	}
	socket, err := holdSocket(cfg.Listen)
	if err != nil {
		return fmt.Errorf("ROLLCALL_LISTEN: takes a free address of this host, such as 127.0.0.1:19309: %w", err)
	}
	defer socket.Close()
	screen := demo.Screen{Writer: in.stdout, Width: min(cmp.Or(terminalWidth(in.stdout), demoWidth), demoWidth), Color: in.hasColor(in.stdout)}
	return demo.Run(ctx, demo.Options{
		Story: story, ClusterName: cfg.ClusterName, Version: buildVersion(), Screen: screen, Once: *once,
		Listen: func() (net.Listener, error) { return net.FileListener(socket) },
	})
}

// demoSettings leaves out everything that may be meant for a real cluster.
func demoSettings(environ map[string]string, name string) (config.Config, error) {
	cfg, err := config.Load(map[string]string{
		"ROLLCALL_LISTEN": environ["ROLLCALL_LISTEN"], "ROLLCALL_CLUSTER_NAME": cmp.Or(name, environ["ROLLCALL_CLUSTER_NAME"]),
	})
	if strings.TrimSpace(environ["ROLLCALL_LISTEN"]) == "" {
		cfg.Listen = demoListen
	}
	return cfg, err
}

// holdSocket keeps the port open from one daemon to the next, so that no scrape is refused.
func holdSocket(address config.Listen) (*os.File, error) {
	listener, err := net.Listen("tcp", string(address))
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	return listener.(*net.TCPListener).File()
}

func findStory(args []string) (demo.Story, error) {
	var names []string
	for _, story := range demo.Stories() {
		if len(args) == 0 || strings.EqualFold(strings.ReplaceAll(args[0], "_", "-"), story.Name) {
			return story, nil
		}
		names = append(names, story.Name)
	}
	return demo.Story{}, fmt.Errorf("%q is not a scenario: there are %s", args[0], strings.Join(names, ", "))
}

func listStories(in *invocation, indent string) error {
	w := tabwriter.NewWriter(in.stdout, 0, 0, 2, ' ', 0)
	for _, story := range demo.Stories() {
		fmt.Fprintf(w, "%s\t%s\n", indent+story.Name, story.Summary)
	}
	return w.Flush()
}
