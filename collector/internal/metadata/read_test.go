package metadata

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/twmb/franz-go/pkg/kmsg"

	"rollcall/detector"
	"rollcall/internal/wire"
)

// spoken lists the versions on which we would agree with some broker.
func spoken() (versions []int16) {
	for v := range new(kmsg.MetadataRequest).MaxVersion() + 1 {
		if _, ok := (wire.Versions{{ApiKey: kmsg.Metadata.Int16(), MinVersion: v, MaxVersion: v}}).Agree(kmsg.Metadata); ok {
			versions = append(versions, v)
		}
	}
	return versions
}

// randomResponse fills in every field, with brokers, topics and partitions in no order.
func randomResponse(rng *rand.Rand, version int16, topics int) *kmsg.MetadataResponse {
	tags := func() (tags kmsg.Tags) {
		for range rng.IntN(5) - 2 {
			tags.Set(rng.Uint32N(20_000)+100, make([]byte, rng.IntN(200)))
		}
		return tags
	}
	ids := func(n int) (ids []int32) {
		step := []int32{1, 256}[rng.IntN(2)] // 256 puts them all in one slot of an idSet
		for _, id := range rng.Perm(6)[:n] {
			ids = append(ids, int32(id)*step)
		}
		return ids
	}
	resp := &kmsg.MetadataResponse{
		Version: version, ThrottleMillis: rng.Int32(), ClusterID: new("cluster"), ControllerID: rng.Int32N(3) - 1,
		AuthorizedOperations: rng.Int32(), UnknownTags: tags(),
	}
	for _, id := range ids(4) {
		rack := []*string{nil, new("räck")}[rng.IntN(2)]
		resp.Brokers = append(resp.Brokers, kmsg.MetadataResponseBroker{NodeID: id, Host: "host", Port: 1 + id, Rack: rack, UnknownTags: tags()})
	}
	for _, i := range rng.Perm(topics) {
		topic := kmsg.MetadataResponseTopic{
			Topic: new(fmt.Sprint(strings.Repeat("t", i%200), i)), TopicID: [16]byte{1, byte(i)}, IsInternal: i%2 == 0,
			AuthorizedOperations: rng.Int32(), UnknownTags: tags(),
		}
		for _, index := range rng.Perm(1 + rng.IntN(5)) {
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{
				ErrorCode: []int16{0, 5}[rng.IntN(2)], Partition: int32(index), Leader: rng.Int32N(3) - 1, LeaderEpoch: rng.Int32(),
				Replicas: ids(1 + rng.IntN(4)), ISR: ids(rng.IntN(4)), OfflineReplicas: ids(rng.IntN(2)), UnknownTags: tags(),
			})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	return resp
}

func read(body []byte, version int16, previous *Catalog) (*Answer, error) {
	return readFrom(bytes.NewReader(body), len(body), version, previous)
}

func readFrom(r io.Reader, size int, version int16, previous *Catalog) (*Answer, error) {
	w := wire.NewWindow(&io.LimitedReader{R: r, N: int64(size)}, &kmsg.MetadataRequest{Version: version})
	answer := Read(w, previous)
	return answer, w.Err()
}

func mustRead(t testing.TB, resp *kmsg.MetadataResponse, previous *Catalog) *Answer {
	t.Helper()
	answer, err := read(resp.AppendTo(nil), resp.Version, previous)
	if err != nil {
		t.Fatal(err)
	}
	return answer
}

func describe(a *Answer) (lines []string) {
	lines = append(lines, fmt.Sprint(a.ClusterID, a.Controller, a.Brokers, a.Catalog.Holders, a.Catalog.Behind))
	for _, entry := range a.Catalog.Entries {
		lines = append(lines, fmt.Sprint(entry.Name, entry.ID, entry.HasLoneReplica, a.Catalog.Topic(entry.Name) == entry))
		for p := range entry.Partitions() {
			lines = append(lines, fmt.Sprint(p.Index, p.Leader, p.LeaderEpoch, p.Replicas, p.ISR, p.Offline))
		}
		lines = append(lines, fmt.Sprint(entry.Laggards))
	}
	return lines
}

// describeByKmsg is describe, by way of another decoder.
func describeByKmsg(t *testing.T, body []byte, version int16) (lines []string) {
	t.Helper()
	resp := &kmsg.MetadataResponse{Version: version}
	if err := resp.ReadFrom(body); err != nil {
		t.Fatalf("kmsg refuses what we read: %v", err)
	}
	text := func(s *string) string { return Text(*cmp.Or(s, new(""))) }
	var nodes []detector.Node
	for _, b := range resp.Brokers {
		nodes = append(nodes, detector.Node{ID: detector.BrokerID(b.NodeID), Host: Text(b.Host), Port: b.Port, Rack: text(b.Rack)})
	}
	slices.SortFunc(nodes, func(a, b detector.Node) int { return cmp.Compare(a.ID, b.ID) })
	slices.SortFunc(resp.Topics, func(a, b kmsg.MetadataResponseTopic) int { return cmp.Compare(text(a.Topic), text(b.Topic)) })
	var holders, behind []int32
	for _, topic := range resp.Topics {
		if len(topic.Partitions) == 0 && topic.ErrorCode != 0 {
			continue
		}
		slices.SortFunc(topic.Partitions, func(a, b kmsg.MetadataResponseTopicPartition) int { return cmp.Compare(a.Partition, b.Partition) })
		lone := func(p kmsg.MetadataResponseTopicPartition) bool { return len(p.ISR) == 1 && len(p.Replicas) > 1 }
		lines = append(lines, fmt.Sprint(text(topic.Topic), topic.TopicID, slices.ContainsFunc(topic.Partitions, lone), true))
		var laggards []Laggard
		for _, p := range topic.Partitions {
			for _, id := range p.Replicas {
				if p.Leader >= 0 && !slices.Contains(slices.Concat(p.ISR, p.OfflineReplicas), id) {
					laggards = append(laggards, Laggard{p.Partition, detector.BrokerID(id), detector.BrokerID(p.Leader)})
				}
			}
			if p.ErrorCode == wire.CodeListenerNotFound && p.Leader == -1 {
				p.Leader = int32(detector.UnaddressedLeader)
			}
			if slices.Equal(slices.Sorted(slices.Values(p.ISR)), slices.Sorted(slices.Values(p.Replicas))) {
				p.ISR = p.Replicas
			}
			lines = append(lines, fmt.Sprint(p.Partition, p.Leader, p.LeaderEpoch, p.Replicas, p.ISR, p.OfflineReplicas))
			holders = append(holders, p.Replicas...)
			behind = append(behind, slices.DeleteFunc(p.Replicas, func(id int32) bool {
				return slices.Contains(p.ISR, id) && !slices.Contains(p.OfflineReplicas, id)
			})...)
		}
		lines = append(lines, fmt.Sprint(laggards))
	}
	slices.Sort(holders)
	slices.Sort(behind)
	return slices.Insert(lines, 0, fmt.Sprint(text(resp.ClusterID), resp.ControllerID, nodes, slices.Compact(holders), slices.Compact(behind)))
}

func wantSame(t *testing.T, got, want []string) {
	t.Helper()
	for i := range min(len(got), len(want)) {
		if got[i] != want[i] {
			t.Fatalf("line %d is %q, want %q", i, got[i], want[i])
		}
	}
	if len(got) != len(want) {
		t.Fatalf("%d lines, want %d", len(got), len(want))
	}
}

func TestAgreesWithKmsgInEveryVersion(t *testing.T) {
	if versions := spoken(); len(versions) != 9 {
		t.Fatalf("we speak %v, want 5 to 13", versions)
	}
	for _, version := range spoken() {
		t.Run(fmt.Sprint(version), func(t *testing.T) {
			rng := rand.New(rand.NewPCG(1, uint64(version)))
			var previous *Catalog
			// The largest passes through the window several times, and the smallest comes byte by byte.
			for _, topics := range []int{0, 20, 20, 2_500, 3} {
				body := randomResponse(rng, version, topics).AppendTo(nil)
				want := describeByKmsg(t, body, version)
				for range 2 {
					var r io.Reader = bytes.NewReader(body)
					if topics < 10 {
						r = iotest.OneByteReader(r)
					}
					answer, err := readFrom(r, len(body), version, previous)
					if err != nil {
						t.Fatal(err)
					}
					wantSame(t, describe(answer), want)
					previous = answer.Catalog
				}
			}
		})
	}
}

func sample(topics int) *kmsg.MetadataResponse {
	return randomResponse(rand.New(rand.NewPCG(2, 2)), 13, topics)
}

// kafka-go's Client.Metadata turns an absent broker, and no leader, into broker 0, and drops OfflineReplicas.
func TestAbsentBrokersKeepTheirIDs(t *testing.T) {
	resp := sample(1)
	resp.Topics[0].Partitions = []kmsg.MetadataResponseTopicPartition{
		{Partition: 0, ErrorCode: wire.CodeLeaderNotAvailable, Leader: -1, Replicas: []int32{7, 8}, ISR: []int32{7}, OfflineReplicas: []int32{7, 8}},
		{Partition: 1, ErrorCode: wire.CodeListenerNotFound, Leader: -1, Replicas: []int32{7}, ISR: []int32{7}},
	}
	wantSame(t, describe(mustRead(t, resp, nil))[2:], []string{"0 -1 0 [7 8] [7] [7 8]", "1 -2 0 [7] [7] []", "[]"})
}

func TestOnlyWhatChangedIsNew(t *testing.T) {
	resp := sample(50)
	first := mustRead(t, resp, nil).Catalog
	slices.Reverse(resp.Topics)
	resp.ControllerID++
	if mustRead(t, resp, first).Catalog != first {
		t.Error("the same topics in another order make a new catalog")
	}

	changed, deleted := &resp.Topics[0], *resp.Topics[49].Topic
	changed.Partitions[0].LeaderEpoch++
	resp.Topics, resp.Version = resp.Topics[:49], 12
	second := mustRead(t, resp, first).Catalog
	for _, entry := range second.Entries {
		if shared := entry.Topic == first.Topic(entry.Name).Topic; shared == (entry.Name == *changed.Topic) {
			t.Errorf("topic %s: shared is %v", entry.Name, shared)
		}
	}
	if second.Topic(deleted) != nil || first.Topic(deleted) == nil {
		t.Error("a deleted topic must go from the new catalog alone")
	}
}

func TestCatalogsKnowWhetherATopicCameOrWent(t *testing.T) {
	type response = kmsg.MetadataResponse
	for name, change := range map[string]func(*response){
		"":          func(r *response) { r.Topics[0].Partitions[0].LeaderEpoch++ },
		"deleted":   func(r *response) { r.Topics = r.Topics[1:] },
		"replaced":  func(r *response) { r.Topics[0].Topic = new("other") },
		"recreated": func(r *response) { r.Topics[0].TopicID[9]++ },
	} {
		resp := sample(3)
		first := mustRead(t, resp, nil).Catalog
		change(resp)
		if same := mustRead(t, resp, first).Catalog.HasTopicsOf(first); same != (name == "") {
			t.Errorf("%q: got %v", name, same)
		}
	}
}

func TestUnchangedAnswerAllocatesNothingPerTopic(t *testing.T) {
	resp := sample(1_000)
	body, previous := resp.AppendTo(nil), mustRead(t, resp, nil).Catalog
	if allocations := testing.AllocsPerRun(3, func() { _, _ = read(body, resp.Version, previous) }); allocations > 50 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestTopicLargerThanTheWindow(t *testing.T) {
	resp := sample(3)
	resp.Topics[1].Partitions = nil
	for i := range int32(20_000) {
		resp.Topics[1].Partitions = append(resp.Topics[1].Partitions, kmsg.MetadataResponseTopicPartition{Partition: i, Replicas: []int32{1, 2, 3}})
	}
	first := mustRead(t, resp, nil)
	wantSame(t, describe(first), describeByKmsg(t, resp.AppendTo(nil), resp.Version))
	if mustRead(t, resp, first.Catalog).Catalog != first.Catalog {
		t.Error("it was not recognised")
	}
}

func TestImpossibleAnswersAreRefused(t *testing.T) {
	type response = kmsg.MetadataResponse
	count := func(n int) (ids []int32) {
		for id := range int32(n) {
			ids = append(ids, id)
		}
		return ids
	}
	for _, tt := range []struct {
		says  string
		kind  error
		spoil func(*response)
	}{
		{"lists broker 5 twice", wire.ErrProtocol, func(r *response) { r.Brokers[0].NodeID, r.Brokers[2].NodeID = 5, 5 }},
		{"lists broker -4", wire.ErrProtocol, func(r *response) { r.Brokers[0].NodeID = -4 }},
		{"port 70000", wire.ErrProtocol, func(r *response) { r.Brokers[0].Port = 70_000 }},
		{`host ""`, wire.ErrProtocol, func(r *response) { r.Brokers[0].Host = "" }},
		{"controller has id -2", wire.ErrProtocol, func(r *response) { r.ControllerID = -2 }},
		{"error code 129", wire.ErrProtocol, func(r *response) { r.ErrorCode = 129 }},
		{"twice", wire.ErrProtocol, func(r *response) { r.Topics[1] = r.Topics[0] }},
		{"has no name", wire.ErrProtocol, func(r *response) { r.Topics[0].Topic = nil }},
		{"error code 17", wire.ErrProtocol, func(r *response) { r.Topics[0].ErrorCode, r.Topics[0].Partitions = 17, nil }},
		{"has partition", wire.ErrProtocol, func(r *response) { r.Topics[0].Partitions = slices.Repeat(r.Topics[0].Partitions, 2) }},
		{"has index -1", wire.ErrProtocol, func(r *response) { r.Topics[0].Partitions[0].Partition = -1 }},
		{"leader has id -2", wire.ErrProtocol, func(r *response) { r.Topics[0].Partitions[0].Leader = -2 }},
		{"replica has id -1", wire.ErrProtocol, func(r *response) { r.Topics[0].Partitions[0].Replicas = []int32{-1} }},
		{"names replica 1 twice", wire.ErrProtocol, func(r *response) { r.Topics[0].Partitions[0].ISR = []int32{1, 1} }},
		{"1023 replicas", wire.ErrTooLarge, func(r *response) { r.Topics[0].Partitions[0].Replicas = count(1024) }},
		{"1000 bytes for a name", wire.ErrTooLarge, func(r *response) { r.ClusterID = new(strings.Repeat("x", 1001)) }},
		{"2000 brokers", wire.ErrTooLarge, func(r *response) { r.Brokers = make([]kmsg.MetadataResponseBroker, 2001) }},
		{"2000 brokers", wire.ErrTooLarge, func(r *response) {
			for i, ids := range slices.Collect(slices.Chunk(count(2001), 1000)) {
				r.Topics[i].Partitions[0].Replicas = ids
			}
		}},
	} {
		t.Run(tt.says, func(t *testing.T) {
			resp := sample(3)
			known := mustRead(t, resp, nil).Catalog
			tt.spoil(resp)
			for _, previous := range []*Catalog{nil, known} {
				if _, err := read(resp.AppendTo(nil), resp.Version, previous); !errors.Is(err, tt.kind) || !strings.Contains(err.Error(), tt.says) {
					t.Errorf("got %v", err)
				}
			}
		})
	}
}

func TestPartitionsAreLimitedAcrossTopics(t *testing.T) {
	half := detector.NewTopic("a", [16]byte{}, make([]detector.Partition, 10))
	d := newDraft(nil)
	d.partitions = MaxPartitions - half.Len()
	if err := d.add(noSlot, &Entry{Topic: half}); err != nil {
		t.Errorf("at the limit: %v", err)
	}
	if err := d.add(noSlot, &Entry{Topic: half}); !errors.Is(err, wire.ErrTooLarge) {
		t.Errorf("past the limit: %v", err)
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for _, version := range spoken() {
		resp := randomResponse(rand.New(rand.NewPCG(3, 3)), version, 2)
		body, known := resp.AppendTo(nil), mustRead(t, resp, nil).Catalog
		for n := range body {
			for _, previous := range []*Catalog{nil, known} {
				if _, err := read(body[:n], version, previous); !errors.Is(err, wire.ErrProtocol) {
					t.Fatalf("version %d, %d bytes of %d: got %v", version, n, len(body), err)
				}
			}
		}
		if _, err := read(append(body, 0), version, known); !errors.Is(err, wire.ErrProtocol) {
			t.Errorf("version %d, a byte too many: got %v", version, err)
		}
	}
}

// FuzzRead wants whatever we accept to be what kmsg reads, whatever came before it.
func FuzzRead(f *testing.F) {
	versions, known := spoken(), map[int16]*Catalog{}
	for i, version := range versions {
		resp := randomResponse(rand.New(rand.NewPCG(4, 4)), version, 2)
		known[version] = mustRead(f, resp, nil).Catalog
		f.Add(resp.AppendTo(nil), uint8(i))
	}
	f.Fuzz(func(t *testing.T, body []byte, choice uint8) {
		version := versions[int(choice)%len(versions)]
		fresh, err := read(body, version, nil)
		shared, sharedErr := read(body, version, known[version])
		if (err == nil) != (sharedErr == nil) {
			t.Fatalf("at first sight: %v; after another answer: %v", err, sharedErr)
		}
		if err == nil {
			wantSame(t, describe(fresh), describeByKmsg(t, body, version))
			wantSame(t, describe(shared), describe(fresh))
		} else if !errors.Is(err, wire.ErrProtocol) && !errors.Is(err, wire.ErrTooLarge) {
			t.Fatalf("an error without a kind: %v", err)
		}
	})
}
