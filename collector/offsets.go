package collector

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	// offsetsTimeout keeps one slow broker from holding up a sweep for long.
	offsetsTimeout = 2 * time.Second

	asConsumer = -1 // the replica id that gets the high watermark, from the leader alone
	asDebugger = -2 // the replica id that gets any replica's end offset
	anyEpoch   = -1
	latest     = -1 // in place of a timestamp
)

// A query asks one broker about one partition.
type query struct {
	detector.PartitionID
	// leaderEpoch, unless it is anyEpoch, has a broker that is in another epoch refuse.
	leaderEpoch int32
	// pastEpoch is the one whose end OffsetForLeaderEpoch is to find.
	pastEpoch int32
}

// queries are grouped by broker. Those of one topic must be next to each other.
type queries map[*endpoint][]query

// offsets holds the answers to queries. One that failed has no entry.
type offsets struct {
	of map[detector.PartitionID]int64
	// offline holds the partitions whose logs are in a failed directory.
	offline map[detector.PartitionID]bool
	// err is the most telling of the errors, if there were any.
	err error
}

func (o *offsets) add(topic string, index int32, offset int64, code int16) {
	id := detector.PartitionID{Topic: topic, Index: index}
	if code == wire.CodeStorageError {
		o.offline[id] = true
	}
	if code == 0 && offset >= 0 {
		o.of[id] = offset
	} else if code != 0 && !errors.Is(o.err, errDenied) {
		o.err = codeError(code)
	}
}

type offsetReader func(context.Context, *lane, []query, *offsets) error

// askEach sends each broker its queries, all at once.
func askEach(ctx context.Context, qs queries, read offsetReader) map[*endpoint]*offsets {
	ctx, cancel := context.WithTimeout(ctx, offsetsTimeout)
	defer cancel()
	answers := make(map[*endpoint]*offsets, len(qs))
	var asking sync.WaitGroup
	for e, list := range qs {
		o := &offsets{of: make(map[detector.PartitionID]int64, len(list)), offline: map[detector.PartitionID]bool{}}
		answers[e] = o
		asking.Go(func() {
			if err := read(ctx, e.errandLane, list, o); err != nil {
				o.err = err
			}
		})
	}
	asking.Wait()
	return answers
}

func listOffsets(replicaID int32) offsetReader {
	return func(ctx context.Context, l *lane, list []query, into *offsets) error {
		req := &kmsg.ListOffsetsRequest{ReplicaID: replicaID}
		for i, q := range list {
			if i == 0 || q.Topic != list[i-1].Topic {
				req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: q.Topic})
			}
			t := &req.Topics[len(req.Topics)-1]
			t.Partitions = append(t.Partitions, kmsg.ListOffsetsRequestTopicPartition{
				Partition: q.Index, CurrentLeaderEpoch: q.leaderEpoch, Timestamp: latest,
			})
		}
		resp, err := ask[*kmsg.ListOffsetsResponse](ctx, l, req)
		if err != nil {
			return err
		}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				into.add(t.Topic, p.Partition, p.Offset, p.ErrorCode)
			}
		}
		return nil
	}
}

func epochEnds(ctx context.Context, l *lane, list []query, into *offsets) error {
	req := &kmsg.OffsetForLeaderEpochRequest{ReplicaID: asConsumer}
	for i, q := range list {
		if i == 0 || q.Topic != list[i-1].Topic {
			req.Topics = append(req.Topics, kmsg.OffsetForLeaderEpochRequestTopic{Topic: q.Topic})
		}
		t := &req.Topics[len(req.Topics)-1]
		t.Partitions = append(t.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
			Partition: q.Index, CurrentLeaderEpoch: q.leaderEpoch, LeaderEpoch: q.pastEpoch,
		})
	}
	resp, err := ask[*kmsg.OffsetForLeaderEpochResponse](ctx, l, req)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		for _, p := range t.Partitions {
			into.add(t.Topic, p.Partition, p.EndOffset, p.ErrorCode)
		}
	}
	return nil
}

// noteOffsetAccess makes the evidence missing only if no offset at all could
// be had: a topic that we have just lost the right to will soon be out of sight.
func (c *Collector) noteOffsetAccess(answers ...map[*endpoint]*offsets) {
	granted := false
	for _, byBroker := range answers {
		for e, o := range byBroker {
			c.logFailure(e, o.err)
			c.evidence.withhold(detector.EvidenceOffsets, o.err)
			granted = granted || len(o.of) > 0
		}
	}
	if granted {
		c.evidence.grant(detector.EvidenceOffsets)
	}
}

func comparePartitions(a, b detector.PartitionID) int {
	return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}
