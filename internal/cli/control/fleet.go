package control

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"rollcall/internal/config/spelling"
	api "rollcall/internal/control"
)

// Clusters names every cluster that any of the daemons watches.
func (c *Client) Clusters(ctx context.Context) ([]string, error) {
	var all []string
	var failure error
	for _, r := range each(c.daemons, func(daemon address) reply[[]string] { return c.clustersAt(ctx, daemon) }) {
		if all = append(all, r.value...); r.err != nil {
			failure = fmt.Errorf("%v: %w", r.daemon, r.err)
		}
	}
	if len(all) == 0 {
		return nil, cmp.Or(failure, errors.New("the daemons watch no cluster"))
	}
	slices.Sort(all)
	return slices.Compact(all), nil
}

func (c *Client) clustersAt(ctx context.Context, daemon address) reply[[]string] {
	daemon.cluster = ""
	fleet := fetch[struct {
		Clusters []api.List `json:"clusters"`
	}](ctx, c, daemon, call{method: http.MethodGet, path: "/api/v1/clusters"})
	r := reply[[]string]{daemon: daemon, err: fleet.err}
	for _, cluster := range fleet.value.Clusters {
		r.value = append(r.value, cluster.KafkaCluster)
	}
	return r
}

// explainNotFound looks for the usual cause: the wrong name, or none, at a daemon that watches many clusters.
func (c *Client) explainNotFound(ctx context.Context, daemon address) error {
	const most = 20
	names := c.clustersAt(ctx, daemon).value
	if len(names) == 0 || slices.Contains(names, daemon.cluster) {
		return errNotFound
	}
	list := strings.Join(names[:min(len(names), most)], ", ")
	if len(names) > most {
		list += fmt.Sprintf(" and %d more", len(names)-most)
	}
	if daemon.cluster == "" {
		return fmt.Errorf("it watches a fleet, so name a cluster with --cluster: it has %s", list)
	}
	if meant, ok := spelling.Nearest(daemon.cluster, names); ok {
		return fmt.Errorf("it has no cluster %q: did you mean %q?", daemon.cluster, meant)
	}
	return fmt.Errorf("it has no cluster %q: it has %s", daemon.cluster, list)
}
