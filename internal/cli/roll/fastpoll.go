package roll

import (
	"context"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector"
	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	listingInterval = 20 * time.Millisecond
	// listingLimit outlasts a broker's session.
	listingLimit = time.Minute

	quorumInterval = 100 * time.Millisecond
	// missedFetch is twice a voter's longest wait between fetches, and less than a JVM takes to start.
	missedFetch = time.Second
)

// A fastPoll asks a broker many times a second whether the cluster has dropped
// a node, for a restart that could fall between two rounds.
type fastPoll struct {
	dropped, ended atomic.Bool
	stop           context.CancelFunc
}

// pollListing is for a broker. On KRaft, one that is killed and started at once stays listed until
// its session lapses. Its successor is then unlisted for a fraction of a second, and
// back in its ISRs within the same round. If it led nothing, no trace is left.
func pollListing(ctx context.Context, dialer collector.Dialer, peer string, id detector.BrokerID) *fastPoll {
	p := &fastPoll{}
	ctx, p.stop = context.WithTimeout(ctx, listingLimit)
	go p.run(ctx, dialer, peer, listingInterval, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}}, func(answer kmsg.Response) bool {
		brokers := answer.(*kmsg.MetadataResponse).Brokers
		return len(brokers) > 0 && !slices.ContainsFunc(brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == int32(id) })
	})
	return p
}

// pollQuorum is for a dedicated controller, which can be back before it would count as down.
func pollQuorum(ctx context.Context, dialer collector.Dialer, peer string, id detector.BrokerID) *fastPoll {
	p := &fastPoll{}
	ctx, p.stop = context.WithCancel(ctx)
	request := &kmsg.DescribeQuorumRequest{Topics: []kmsg.DescribeQuorumRequestTopic{{
		Topic: "__cluster_metadata", Partitions: []kmsg.DescribeQuorumRequestTopicPartition{{}},
	}}}
	go p.run(ctx, dialer, peer, quorumInterval, request, func(answer kmsg.Response) bool {
		return missesFetch(answer.(*kmsg.DescribeQuorumResponse), id)
	})
	return p
}

// missesFetch is false where most voters do, which is a pause of the leader.
func missesFetch(quorum *kmsg.DescribeQuorumResponse, id detector.BrokerID) bool {
	if len(quorum.Topics) == 0 || len(quorum.Topics[0].Partitions) == 0 {
		return false
	}
	voters := quorum.Topics[0].Partitions[0].CurrentVoters
	var leaderClock int64 // the leader gives the present as its own latest fetch
	for _, v := range voters {
		leaderClock = max(leaderClock, v.LastFetchTimestamp)
	}
	var late []detector.BrokerID
	for _, v := range voters {
		if v.LastFetchTimestamp > 0 && leaderClock-v.LastFetchTimestamp >= missedFetch.Milliseconds() {
			late = append(late, detector.BrokerID(v.ReplicaID))
		}
	}
	return slices.Contains(late, id) && 2*len(late) < len(voters)
}

// run gives up at any failure: the rounds go on regardless.
func (p *fastPoll) run(ctx context.Context, dialer collector.Dialer, peer string, interval time.Duration, request kmsg.Request, showsDropped func(kmsg.Response) bool) {
	defer p.ended.Store(true)
	raw, _, err := dialer.Dial(ctx, peer)
	if err != nil {
		return
	}
	conn := wire.NewConn(raw)
	defer conn.Close()
	for !p.dropped.Load() && pause(ctx, interval) {
		answer, err := conn.Do(ctx, request)
		if err != nil {
			return
		}
		p.dropped.Store(showsDropped(answer))
	}
}

// pause reports whether it ran its full length.
func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(length):
		return true
	}
}
