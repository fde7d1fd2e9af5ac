package collector

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"strconv"
	"sync"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	recoveryThreadsKey = "num.recovery.threads.per.data.dir"
	leaderRateKey      = "leader.replication.throttled.rate"
	followerRateKey    = "follower.replication.throttled.rate"
)

// BrokerSettings are those of a broker's settings that bear on how long it takes to restart.
type BrokerSettings struct {
	Broker detector.BrokerID
	// RecoveryThreads is per log directory, and zero if the broker did not say.
	RecoveryThreads int
	// LeaderThrottle and FollowerThrottle are in bytes a second, and zero where there is none.
	LeaderThrottle, FollowerThrottle int64
}

// BrokerSettings asks each broker that answered in the latest round for its
// settings, and returns them in order of id. A broker that does not give them
// is left out; it is an error if none does.
func (c *Collector) BrokerSettings(ctx context.Context) ([]BrokerSettings, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	answers, errs := make([]*BrokerSettings, len(c.members)), make([]error, len(c.members))
	var asking sync.WaitGroup
	for i, m := range c.members {
		if m.listed && c.answers(m) {
			c.jobs.spawn(&asking, func() { answers[i], errs[i] = describeBroker(ctx, m.requestSlot, m.id) })
		}
	}
	asking.Wait()
	c.jobs.raisePanic()
	var all []BrokerSettings
	for _, answer := range answers {
		if answer != nil {
			all = append(all, *answer)
		}
	}
	switch err := cmp.Or(errs...); {
	case len(all) > 0:
		return all, nil
	case errors.Is(err, errDenied):
		return nil, fmt.Errorf("broker settings: %w: grant DescribeConfigs on the cluster (MSK IAM: kafka-cluster:DescribeClusterDynamicConfiguration)", err)
	default:
		return nil, fmt.Errorf("broker settings: %w", cmp.Or(err, errors.New("no broker answers")))
	}
}

func describeBroker(ctx context.Context, from *slot, id detector.BrokerID) (*BrokerSettings, error) {
	resp, err := ask[*kmsg.DescribeConfigsResponse](ctx, from, &kmsg.DescribeConfigsRequest{Resources: []kmsg.DescribeConfigsRequestResource{{
		ResourceType: kmsg.ConfigResourceTypeBroker, ResourceName: strconv.Itoa(int(id)),
		ConfigNames: []string{recoveryThreadsKey, leaderRateKey, followerRateKey},
	}}})
	if err != nil {
		return nil, err
	}
	if len(resp.Resources) != 1 {
		return nil, fmt.Errorf("%w: DescribeConfigs does not describe one broker", wire.ErrProtocol)
	}
	if err := codeError(resp.Resources[0].ErrorCode); err != nil {
		return nil, err
	}
	values := map[string]int64{}
	for _, config := range resp.Resources[0].Configs {
		// The largest rate is Kafka's way of saying that there is no throttle.
		if config.Value != nil {
			if n, err := strconv.ParseInt(*config.Value, 10, 64); err == nil && n > 0 && n < math.MaxInt64 {
				values[config.Name] = n
			}
		}
	}
	return &BrokerSettings{id, int(values[recoveryThreadsKey]), values[leaderRateKey], values[followerRateKey]}, nil
}
