package canary

import (
	"context"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"

	"rollcall/detector"
	"rollcall/internal/panics"
)

const (
	// lookupSpacing is the least time between two lookups, as a Java client's retry.backoff.ms.
	lookupSpacing = 100 * time.Millisecond
	// regressionsToBelieve tells a deleted topic from a broker with an old view: brokers are asked in turn.
	regressionsToBelieve = 3
)

// route asks the next broker for Metadata each second, or sooner when hurried. It waits for none.
func (c *Canary) route(ctx context.Context) {
	var lookups sync.WaitGroup
	defer lookups.Wait()
	var busy sync.Map // by broker
	for turn := 0; sleep(ctx, lookupSpacing); {
		select {
		case <-ctx.Done():
			return
		case <-c.hurried:
		case <-time.After(interval - lookupSpacing):
		}
		seen := c.observed.Load()
		if seen == nil {
			continue
		}
		for range seen.Metadata.Brokers {
			turn++
			broker := seen.Metadata.Brokers[turn%len(seen.Metadata.Brokers)]
			if _, taken := busy.LoadOrStore(broker, true); !taken {
				lookups.Go(func() {
					defer panics.Recover(ctx)
					defer busy.Delete(broker)
					c.lookUp(ctx, broker)
				})
				break
			}
		}
	}
}

func (c *Canary) hurry() {
	select {
	case c.hurried <- struct{}{}:
	default:
	}
}

func (c *Canary) lookUp(ctx context.Context, broker detector.Node) {
	err := c.pool.use(ctx, broker, func(conn *connection) error {
		v, err := readView(ctx, conn, c.Topic, false)
		if err != nil {
			return err
		}
		for _, w := range c.adopt(v) {
			asked := time.Now()
			coordinator, err := findCoordinator(ctx, conn, w.group)
			if conn.broken {
				return err
			}
			c.locked(func() {
				if w.routedAt = asked; err == nil {
					w.reroute(coordinator, asked)
				}
			})
		}
		return nil
	})
	if err != nil {
		c.locked(func() { c.failedLookups[broker.ID] = true })
	}
	if trouble := c.ownTrouble(err, broker, detector.Read); trouble != nil && c.latest() == nil {
		c.note(trouble)
	}
}

// adopt routes by a view unless it is out of date, and returns the workers whose coordinator is in doubt.
func (c *Canary) adopt(v *view) (waiting []*worker) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.view != nil && v.asked.Before(c.view.asked) {
		return nil
	}
	if c.view != nil && v.behind(c.view) {
		if c.regressions++; c.regressions < regressionsToBelieve {
			c.hurry()
			return nil
		}
		if c.dismiss != nil {
			c.dismiss(c.topicLost(v.err))
		}
	}
	c.view, c.regressions = v, 0
	clear(c.failedLookups)
	for _, w := range c.workers {
		if w.operation != detector.Commit {
			w.reroute(v.leader(w.partition), v.asked)
		} else if w.wait != nil && (w.wait.err != "" || c.clock.now()-w.wait.began > tick) {
			waiting = append(waiting, w)
		}
	}
	return waiting
}

func (c *Canary) latest() *view {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.view
}

func findCoordinator(ctx context.Context, conn *connection, group string) (detector.Node, error) {
	answer, err := conn.FindCoordinator(ctx, &kafka.FindCoordinatorRequest{Key: group})
	if err != nil {
		return nowhere, err
	}
	found := answer.Coordinator
	return detector.Node{ID: detector.BrokerID(found.NodeID), Host: found.Host, Port: int32(found.Port)}, answer.Error
}
