package canary

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go"
	"golang.org/x/sync/errgroup"

	"rollcall/detector"
	"rollcall/internal/panics"
)

const (
	// retryTopic also lets whoever has deleted the topic create it their own way.
	retryTopic = 10 * time.Second
	// settling is how long a new canary waits to learn what is usual, and for a new cluster's brokers to appear.
	settling = 10 * time.Second
	// checksAtOnce bounds the connections that checking a large topic opens.
	checksAtOnce = 8
)

// keepTopic creates the topic and checks it, runs the workers while it lasts, and begins again.
func (c *Canary) keepTopic(ctx context.Context) {
	var firstSeen time.Time
	for pause := tick; sleep(ctx, pause); {
		v := c.latest()
		if v == nil {
			continue
		}
		firstSeen = cmp.Or(firstSeen, time.Now())
		var trouble *Trouble
		switch {
		case errors.Is(v.err, kafka.UnknownTopicOrPartition):
			trouble = c.create(ctx, v, time.Since(firstSeen) > settling)
		case v.err != nil:
			trouble = c.topicLost(v.err)
		default:
			if trouble = c.check(ctx, v); trouble == nil {
				trouble = c.work(ctx, v)
			}
		}
		if ctx.Err() != nil {
			return
		}
		c.block(trouble)
		pause = trouble.pause
	}
}

func (c *Canary) topicLost(err error) *Trouble {
	if errors.Is(err, kafka.TopicAuthorizationFailed) {
		return c.denied("Describe, Read and Write")
	}
	return &Trouble{Problem: NoTopic, Detail: c.Topic + " has been deleted", pause: retryTopic}
}

// create always leaves something to wait for, if only for the topic to appear.
func (c *Canary) create(ctx context.Context, v *view, settled bool) *Trouble {
	waiting := &Trouble{Problem: NoTopic, Detail: c.Topic + " is being created", pause: interval}
	layout, sure := plan(c.observed.Load(), v.brokers)
	if !sure && !settled {
		return waiting
	}
	if trouble := c.createTopic(ctx, v, layout, false); trouble != nil {
		return trouble
	}
	c.hurry()
	return waiting
}

func (c *Canary) createTopic(ctx context.Context, v *view, layout Layout, validateOnly bool) *Trouble {
	if layout.Replicas == nil {
		return &Trouble{Problem: NoTopic, Detail: c.Topic + " will be created once enough brokers are listed for the usual replication", pause: interval}
	}
	topic := kafka.TopicConfig{Topic: c.Topic, NumPartitions: -1, ReplicationFactor: -1}
	for i, replicas := range layout.Replicas {
		assignment := kafka.ReplicaAssignment{Partition: i}
		for _, id := range replicas {
			assignment.Replicas = append(assignment.Replicas, int(id))
		}
		topic.ReplicaAssignments = append(topic.ReplicaAssignments, assignment)
	}
	send := func(configs []kafka.ConfigEntry) error {
		return c.pool.use(ctx, v.controller, func(conn *connection) error {
			topic.ConfigEntries = configs
			answer, err := conn.CreateTopics(ctx, &kafka.CreateTopicsRequest{Topics: []kafka.TopicConfig{topic}, ValidateOnly: validateOnly})
			if err != nil {
				return err
			}
			return answer.Errors[c.Topic]
		})
	}
	err := send(layout.Configs)
	if errors.Is(err, kafka.PolicyViolation) || errors.Is(err, kafka.InvalidConfiguration) {
		err = send(layout.Configs[:1]) // managed services keep segments and min ISR to themselves
	}
	switch {
	case err == nil, errors.Is(err, kafka.TopicAlreadyExists):
		return nil
	case errors.Is(err, kafka.TopicAuthorizationFailed), errors.Is(err, kafka.ClusterAuthorizationFailed):
		detail := c.Topic + " does not exist, and rollcall may not create it: rollcall doctor prints the command"
		return &Trouble{Problem: NoTopic, Detail: detail, Permission: "Create on the topic " + c.Topic, pause: retryTopic}
	}
	return &Trouble{Problem: NoTopic, Detail: fmt.Sprintf("%s cannot be created: %v", c.Topic, err), pause: retryTopic}
}

// check makes sure that the topic is nobody else's. Where a canary has written
// before, a partition that cannot be read is a fault to feel, and no reason to wait.
func (c *Canary) check(ctx context.Context, v *view) *Trouble {
	ours, errs := make([]bool, len(v.partitions)), make([]error, len(v.partitions))
	var checks errgroup.Group
	checks.SetLimit(checksAtOnce)
	for i := range v.partitions {
		checks.Go(func() error {
			defer panics.Recover(ctx)
			errs[i] = context.Canceled // stands after a panic
			errs[i] = c.pool.use(ctx, v.leader(i), func(conn *connection) (err error) {
				ours[i], err = c.checkPartition(ctx, conn, i)
				return err
			})
			return nil
		})
	}
	_ = checks.Wait()
	for i, err := range errs {
		if trouble := c.ownTrouble(err, v.leader(i), detector.Read); trouble != nil {
			return trouble
		}
	}
	if err := cmp.Or(errs...); err != nil && !slices.Contains(ours, true) {
		return &Trouble{Problem: TopicUnchecked, Detail: fmt.Sprintf("%s cannot yet be checked for other people's records: %s", c.Topic, errorName(err)), pause: interval}
	}
	return nil
}

// work runs the workers until the topic that was checked is gone, or turns out to be someone else's.
func (c *Canary) work(ctx context.Context, checked *view) *Trouble {
	ctx, dismiss := context.WithCancelCause(ctx)
	c.locked(func() {
		if c.dismiss = dismiss; c.view.behind(checked) {
			dismiss(c.topicLost(c.view.err))
		}
		clear(c.troubles)
	})
	c.Logger.Info().Str("topic", c.Topic).Msg("the canary is at work")

	var running sync.WaitGroup
	hire := func(w *worker, due func() bool) {
		c.locked(func() {
			if c.workers = append(c.workers, w); !commits(w) {
				w.route = c.view.leader(w.partition)
			}
			w.lastBroker = w.route.ID
		})
		running.Go(func() {
			defer panics.Recover(ctx)
			for ctx.Err() == nil {
				if due() {
					c.attempt(ctx, w)
				}
			}
		})
	}
	partitions := map[int]*partition{}
	staff := func() {
		v := c.latest()
		for i := range v.partitions {
			if partitions[i] == nil && v.inUse(i) {
				p, second := c.newPartition(i), eachInterval(ctx)
				partitions[i] = p
				hire(p.writer, func() bool { return second() && c.latest().inUse(i) })
				hire(p.reader, func() bool { return c.readIsDue(ctx, p) })
			}
		}
	}
	if staff(); partitions[0] != nil {
		first := partitions[0]
		running.Go(func() {
			defer panics.Recover(ctx)
			c.coverCoordinators(ctx, first, func(w *worker) { hire(w, eachInterval(ctx)) })
		})
		running.Go(func() { defer panics.Recover(ctx); c.coverNewBrokers(ctx) })
	}
	for sleep(ctx, interval) {
		staff()
	}
	running.Wait()
	trouble, _ := errors.AsType[*Trouble](context.Cause(ctx))
	return trouble
}

// eachInterval waits for a worker's turn. Workers that take theirs apart can share a connection.
func eachInterval(ctx context.Context) func() bool {
	next := time.Now().Add(rand.N(interval))
	return func() bool {
		live := sleep(ctx, time.Until(next))
		next = time.Now().Add(interval)
		return live
	}
}

// readIsDue waits for a new record. While a write is held up the last one is
// read again, or a partition that has lost its leader would seem to serve reads.
func (c *Canary) readIsDue(ctx context.Context, p *partition) (due bool) {
	select {
	case <-p.written:
		return true
	case <-time.After(interval + tick):
		c.locked(func() { due = p.value != nil && p.writer.wait != nil })
	case <-ctx.Done():
	}
	return due
}

// coverNewBrokers adds a partition for each broker that is the preferred leader of none. One
// that has lost its partition is left alone: someone may be draining it, in order to remove it.
func (c *Canary) coverNewBrokers(ctx context.Context) {
	served := map[detector.BrokerID]bool{}
	for notBefore := time.Now(); sleep(ctx, interval); {
		v := c.latest()
		for _, p := range v.partitions {
			served[detector.BrokerID(p.ReplicaNodes[0])] = true
		}
		added := extension(v, served)
		if added == nil || time.Now().Before(notBefore) {
			continue
		}
		topic := kafka.TopicPartitionsConfig{Name: c.Topic, Count: int32(len(v.partitions) + len(added))}
		for _, replicas := range added {
			topic.TopicPartitionAssignments = append(topic.TopicPartitionAssignments, kafka.TopicPartitionAssignment{BrokerIDs: replicas})
		}
		err := c.pool.use(ctx, v.controller, func(conn *connection) error {
			answer, err := conn.CreatePartitions(ctx, &kafka.CreatePartitionsRequest{Topics: []kafka.TopicPartitionsConfig{topic}})
			if err != nil {
				return err
			}
			return answer.Errors[c.Topic]
		})
		// The count is a total, so of several instances one succeeds, and the rest are told that it is reached.
		if notBefore = time.Now().Add(retryTopic); err == nil {
			c.Logger.Info().Str("topic", c.Topic).Int32("partitions", topic.Count).Msg("the canary has added partitions for new brokers")
		} else if !errors.Is(err, kafka.InvalidPartitionNumber) && ctx.Err() == nil {
			c.Logger.Warn().Str("topic", c.Topic).Str("error", errorName(err)).Msg("the canary cannot add partitions for new brokers: rollcall doctor prints the command")
			if errors.Is(err, kafka.TopicAuthorizationFailed) {
				notBefore = time.Now().Add(searchInterval)
			}
		}
	}
}
