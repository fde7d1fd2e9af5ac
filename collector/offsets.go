package collector

import (
	"cmp"
	"context"
	"errors"
	"iter"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/collector/internal/skim"
	"rollcall/detector"
	"rollcall/internal/wire"
)

const (
	// offsetsTimeout lets a slow broker answer twice, as it must on a new connection.
	offsetsTimeout = 5 * time.Second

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

// offsets holds one broker's answers, in the order of its queries.
type offsets struct {
	asked   []query
	answers []offset
	// err is the most telling of the errors, if there were any.
	err error

	// Brokers nearly always answer in order. positions is made once one does not.
	next      int
	positions map[detector.PartitionID]int
}

type offset struct {
	value int64
	known bool
	code  int16
}

// offline means that the log is in a failed directory.
func (o offset) offline() bool { return o.code == wire.CodeStorageError }

// denied means that the broker does not lead the partition, and knows of no later epoch than ours.
func (o offset) denied() bool {
	return o.code == wire.CodeNotLeaderOrFollower || o.code == wire.CodeUnknownTopicOrPartition || o.code == wire.CodeUnknownLeaderEpoch
}

func newOffsets(asked []query) *offsets {
	return &offsets{asked: asked, answers: make([]offset, len(asked))}
}

func (o *offsets) addAll(answers iter.Seq[*skim.Offset]) {
	for a := range answers {
		if a.Code != 0 && !errors.Is(o.err, errDenied) {
			o.err = codeError(a.Code)
		}
		if i, asked := o.position(a.Topic, a.Partition); asked {
			if o.next, o.answers[i].code = i+1, a.Code; a.Code == 0 && a.Offset >= 0 {
				o.answers[i].value, o.answers[i].known = a.Offset, true
			}
		}
	}
}

func (o *offsets) position(topic []byte, index int32) (i int, asked bool) {
	if o.next < len(o.asked) && o.asked[o.next].Index == index && o.asked[o.next].Topic == string(topic) {
		return o.next, true
	}
	if o.positions == nil {
		o.positions = make(map[detector.PartitionID]int, len(o.asked))
		for i, q := range o.asked {
			o.positions[q.PartitionID] = i
		}
	}
	i, asked = o.positions[detector.PartitionID{Topic: string(topic), Index: index}]
	return i, asked
}

// byTopic yields the runs of queries that are about one topic.
func byTopic(list []query) iter.Seq[[]query] {
	return func(yield func([]query) bool) {
		for len(list) > 0 {
			n := 1
			for n < len(list) && list[n].Topic == list[0].Topic {
				n++
			}
			if !yield(list[:n]) {
				return
			}
			list = list[n:]
		}
	}
}

type offsetReader func(context.Context, *connection, *offsets) error

// askEach sends each broker its queries, all at once.
func askEach(ctx context.Context, qs queries, read offsetReader) map[*endpoint]*offsets {
	ctx, cancel := context.WithTimeout(ctx, offsetsTimeout)
	defer cancel()
	answers := make(map[*endpoint]*offsets, len(qs))
	var asking sync.WaitGroup
	for e, list := range qs {
		o := newOffsets(list)
		answers[e] = o
		e.jobs.spawn(&asking, func() { o.ask(ctx, e.requestSlot, read) })
	}
	asking.Wait()
	return answers
}

func (o *offsets) ask(ctx context.Context, from *slot, read offsetReader) {
	err := from.use(ctx, func(conn *connection) error {
		err := read(ctx, conn, o)
		if err != nil { // no part of a broken answer counts
			o.err = nil
			clear(o.answers)
		}
		return err
	})
	o.err = cmp.Or(err, o.err)
}

// A listOffsetsRequest is kept for its space: these would be a quarter of all that a healthy daemon allocates.
type listOffsetsRequest struct {
	kmsg.ListOffsetsRequest
	partitions []kmsg.ListOffsetsRequestTopicPartition
}

var listOffsetsRequests = sync.Pool{New: func() any { return new(listOffsetsRequest) }}

func listOffsets(replicaID int32) offsetReader {
	return func(ctx context.Context, conn *connection, o *offsets) error {
		req := listOffsetsRequests.Get().(*listOffsetsRequest)
		defer listOffsetsRequests.Put(req)
		req.ReplicaID, req.Topics, req.partitions = replicaID, req.Topics[:0], slices.Grow(req.partitions[:0], len(o.asked))
		for run := range byTopic(o.asked) {
			first := len(req.partitions)
			for _, q := range run {
				req.partitions = append(req.partitions, kmsg.ListOffsetsRequestTopicPartition{Partition: q.Index, CurrentLeaderEpoch: q.leaderEpoch, Timestamp: latest})
			}
			req.Topics = append(req.Topics, kmsg.ListOffsetsRequestTopic{Topic: run[0].Topic, Partitions: req.partitions[first:]})
		}
		return conn.Stream(ctx, &req.ListOffsetsRequest, func(w *wire.Window) { o.addAll(skim.Offsets(w)) })
	}
}

func epochEnds(ctx context.Context, conn *connection, o *offsets) error {
	req := &kmsg.OffsetForLeaderEpochRequest{ReplicaID: asConsumer}
	for run := range byTopic(o.asked) {
		t := kmsg.OffsetForLeaderEpochRequestTopic{Topic: run[0].Topic}
		for _, q := range run {
			t.Partitions = append(t.Partitions, kmsg.OffsetForLeaderEpochRequestTopicPartition{
				Partition: q.Index, CurrentLeaderEpoch: q.leaderEpoch, LeaderEpoch: q.pastEpoch,
			})
		}
		req.Topics = append(req.Topics, t)
	}
	return conn.Stream(ctx, req, func(w *wire.Window) { o.addAll(skim.EpochEnds(w)) })
}

// noteOffsetAccess makes the evidence missing only if no offset at all could
// be had: a topic that we have just lost the right to will soon be out of sight.
func (c *Collector) noteOffsetAccess(answers ...map[*endpoint]*offsets) {
	granted := false
	for _, byBroker := range answers {
		for e, o := range byBroker {
			c.logFailure(e, o.err)
			c.evidence.withhold(detector.EvidenceOffsets, o.err)
			granted = granted || slices.ContainsFunc(o.answers, func(a offset) bool { return a.known })
		}
	}
	if granted {
		c.evidence.grant(detector.EvidenceOffsets)
	}
}

func comparePartitions(a, b detector.PartitionID) int {
	return cmp.Or(strings.Compare(a.Topic, b.Topic), cmp.Compare(a.Index, b.Index))
}
