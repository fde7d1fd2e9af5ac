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
)

// A listingWatch asks another broker, many times a second, which brokers it lists.
//
// On KRaft, a broker that is killed and started at once stays listed until its
// session lapses. Its successor is then unlisted for a fraction of a second, and
// back in its ISRs within the same round. If it led nothing, no trace is left.
type listingWatch struct {
	unlisted atomic.Bool
	stop     context.CancelFunc
}

func watchListing(ctx context.Context, dialer collector.Dialer, peer string, id detector.BrokerID) *listingWatch {
	w := &listingWatch{}
	ctx, w.stop = context.WithTimeout(ctx, listingLimit)
	go func() { w.unlisted.Store(awaitUnlisted(ctx, dialer, peer, id)) }()
	return w
}

// awaitUnlisted gives up at any failure: the rounds go on regardless.
func awaitUnlisted(ctx context.Context, dialer collector.Dialer, peer string, id detector.BrokerID) bool {
	raw, _, err := dialer.Dial(ctx, peer)
	if err != nil {
		return false
	}
	conn := wire.NewConn(raw)
	defer conn.Close()
	for pause(ctx, listingInterval) {
		answer, err := conn.Do(ctx, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}})
		metadata, ok := answer.(*kmsg.MetadataResponse)
		if err != nil || !ok || len(metadata.Brokers) == 0 {
			break
		}
		if !slices.ContainsFunc(metadata.Brokers, func(b kmsg.MetadataResponseBroker) bool { return b.NodeID == int32(id) }) {
			return true
		}
	}
	return false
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
