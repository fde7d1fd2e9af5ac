package daemon

import (
	"context"
	"slices"
	"time"

	"rollcall/detector"
	"rollcall/internal/alert"
	"rollcall/internal/config"
	"rollcall/internal/notify"
)

// undiscovered stands for the cluster's name in the page of a daemon that has found none.
const undiscovered = "(undiscovered)"

// ticketClusters picks the first watched cluster for each set of receivers of tickets, so that none gets one for every cluster.
func ticketClusters(clusters []config.Cluster, watched map[string]*member) (names []string) {
	told := map[[4]string]bool{}
	for _, c := range clusters {
		n := c.Notify
		if to := [4]string{string(n.SlackURL), n.SlackURLFile, string(n.WebhookURL), n.WebhookURLFile}; watched[c.Name()] != nil && !told[to] {
			told[to], names = true, append(names, c.Name())
		}
	}
	return names
}

// tickets are about the whole daemon. Every alert needs a cluster, so ticketClusters raise them.
func (r *roster) tickets(cluster string) (tickets []alert.Alert) {
	if r.refused != "" && slices.Contains(r.ticketClusters, cluster) {
		tickets = append(tickets, alert.Alert{Name: alert.RollcallDegraded, Cause: alert.ClustersFileRefused, Detail: r.refused})
	}
	if r.discoveryFails() && slices.Contains(r.ticketClusters, cluster) {
		tickets = append(tickets, alert.Alert{Name: alert.RollcallDegraded, Cause: alert.DiscoveryFailing, Detail: r.discoveryProblem})
	}
	return tickets
}

// discoveryFails is not set by one search that was throttled.
func (r *roster) discoveryFails() bool {
	return r.discoveryProblem != "" && time.Since(r.problemSince) >= alert.BlindBudget
}

// ownPages has one while the daemon watches nothing, as the rules do.
func (r *roster) ownPages() []alert.Alert {
	if len(r.members) > 0 || !r.discoveryFails() {
		return nil
	}
	return []alert.Alert{{Name: alert.RollcallBlind, Since: r.problemSince, Detail: r.discoveryProblem}}
}

// pageForUndiscovered sends ownPages to the receivers of the file's first search.
func (f *Fleet) pageForUndiscovered(ctx context.Context) {
	var search *config.Search
	var notifier *notify.Notifier
	stop := func() {}
	defer func() { stop() }()
	for ticks := time.Tick(time.Second); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		r := f.roster.Load()
		if r.search != nil && r.search != search {
			if next := f.undiscoveredNotifier(r.search.Config); next != nil {
				if stop(); notifier != nil {
					next.Inherit(notifier)
				}
				search, notifier, stop = r.search, next, next.Start(ctx)
			}
		}
		if notifier != nil {
			notifier.Observe(&detector.Assessment{}, alert.Status{Firing: r.ownPages(), Seeing: len(r.members) > 0})
		}
	}
}

// undiscoveredNotifier is nil without a receiver that can be used. It feeds no heartbeat, since it sees no cluster.
func (f *Fleet) undiscoveredNotifier(cfg config.Config) *notify.Notifier {
	cfg.ClusterName, cfg.Notify.HeartbeatURL, cfg.Notify.HeartbeatURLFile, cfg.CloudWatch.Namespace = undiscovered, "", "", ""
	if cfg.StateDir != "" {
		cfg.StateDir = f.state.own(undiscovered)
	}
	notifier, _ := NewNotifier(cfg, f.Version, f.Logger.With().Str("kafka_cluster", undiscovered).Logger()) // each cluster that is found reports the error
	return notifier
}
