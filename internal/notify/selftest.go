package notify

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"sync"
	"time"

	"rollcall/internal/alert"
)

const (
	testAlert alert.Name = "RollcallTest"
	// testTries lets a test outlast a rate limit or a passing 5xx, as a page would.
	testTries   = 3
	maxTestWait = 5 * time.Second
)

// A Result is one receiver's part in a test.
type Result struct {
	Receiver Receiver
	// Sent says what it accepted, if Err is nil.
	Sent string
	Err  error
}

// Test sends each receiver a page and its resolve, as it would a real one. It needs no
// cluster and no Start, and touches neither the state directory nor any real alert.
func (n *Notifier) Test(ctx context.Context) []Result {
	results := make([]Result, len(n.senders)+len(n.schedules))
	var tests sync.WaitGroup
	for i, s := range n.senders {
		tests.Go(func() {
			results[i] = Result{s.health.receiver, "a test page and its resolve", n.testSender(ctx, s)}
		})
	}
	for i, s := range n.schedules {
		r := &results[len(n.senders)+i]
		tests.Go(func() {
			r.Receiver = s.health.receiver
			r.Err = persist(ctx, func(ctx context.Context) (err error) { r.Sent, err = s.publisher.Test(ctx); return err })
		})
	}
	tests.Wait()
	return results
}

func (n *Notifier) testSender(ctx context.Context, s *sender) error {
	e := entry{
		// An earlier test that was left open must not swallow this one.
		Key: fmt.Sprintf("rollcall/%s/%s", testAlert, rand.Text()), Cluster: n.subject.cluster, Name: testAlert,
		Labels:      map[string]string{"alertname": string(testAlert), "kafka_cluster": n.subject.cluster, "severity": string(alert.Page)},
		Summary:     fmt.Sprintf("Test of rollcall's pages for Kafka cluster %s. Nothing is wrong.", n.subject.cluster),
		Description: "Someone ran rollcall notify --test.",
		Start:       time.Now(), Changed: true,
	}
	maps.Copy(e.Labels, n.subject.labels)
	send := func(ctx context.Context) error {
		return s.client.do(ctx, s.format.request(notice{Alerts: []entry{e}}))
	}
	if err := persist(ctx, send); err != nil {
		return err
	}
	e.End = time.Now()
	if err := persist(context.WithoutCancel(ctx), send); err != nil { // an interrupt must not leave it open
		return fmt.Errorf("the test page is still open, since its resolve failed: %w", err)
	}
	return nil
}

// persist tries again only after an answer that asks for it, so that a dead receiver is reported at once.
func persist(ctx context.Context, call func(context.Context) error) error {
	for tries := 1; ; tries++ {
		_, err := try(ctx, 0, call)
		wait := max(backoff(tries), retryAfter(err))
		if !is[*statusError](err) || isRefusal(err) || tries == testTries || wait > maxTestWait {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(wait):
		}
	}
}
