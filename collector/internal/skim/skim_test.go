package skim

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

	"rollcall/internal/wire"
)

var keys = []string{"min.insync.replicas", "throttled"}

func windowOn(resp kmsg.Response) *wire.Window {
	body, req := resp.AppendTo(nil), resp.RequestKind()
	return wire.NewWindow(&io.LimitedReader{R: iotest.OneByteReader(bytes.NewReader(body)), N: int64(len(body))}, req)
}

func TestLogDirs(t *testing.T) {
	for version := int16(1); version <= 4; version++ {
		w := windowOn(&kmsg.DescribeLogDirsResponse{Version: version, Dirs: []kmsg.DescribeLogDirsResponseDir{
			{Dir: "/a", TotalBytes: 9, UsableBytes: 4, Topics: []kmsg.DescribeLogDirsResponseDirTopic{
				{Topic: "named"}, {Topic: "held", Partitions: make([]kmsg.DescribeLogDirsResponseDirTopicPartition, 3)},
			}},
			{Dir: "/b", ErrorCode: 56, TotalBytes: -1, UsableBytes: -1},
		}})
		want := []LogDir{{"/a", 0, -1, -1}, {"/b", 56, -1, -1}}
		if version == 4 {
			want[0].TotalBytes, want[0].UsableBytes = 9, 4
		}
		var held []string
		dirs, code := LogDirs(w, 2, func(topic []byte) { held = append(held, string(topic)) })
		if !slices.Equal(dirs, want) || !slices.Equal(held, []string{"held"}) || code != 0 || w.Err() != nil || w.Left() != 0 {
			t.Errorf("version %d: got %v holding %v, code %d, error %v and %d bytes left", version, dirs, held, code, w.Err(), w.Left())
		}
	}
}

func TestGroups(t *testing.T) {
	w := windowOn(&kmsg.ListGroupsResponse{Version: 4, ErrorCode: 14, Groups: []kmsg.ListGroupsResponseGroup{
		{Group: "a", ProtocolType: "consumer", GroupState: "Stable"}, {Group: "b", GroupState: "Empty"},
	}})
	var got string
	code := Groups(w, func(name, state []byte) { got += fmt.Sprintf("%s:%s ", name, state) })
	if got != "a:Stable b:Empty " || code != 14 || w.Err() != nil || w.Left() != 0 {
		t.Errorf("got %q, code %d, error %v and %d bytes left", got, code, w.Err(), w.Left())
	}
}

func TestEpochEnds(t *testing.T) {
	for version := int16(2); version <= 4; version++ {
		w := windowOn(&kmsg.OffsetForLeaderEpochResponse{Version: version, Topics: []kmsg.OffsetForLeaderEpochResponseTopic{
			{Topic: "a", Partitions: []kmsg.OffsetForLeaderEpochResponseTopicPartition{{Partition: 3, LeaderEpoch: 9, EndOffset: 1 << 40}, {Partition: 1, ErrorCode: 6, EndOffset: -1}}},
			{Topic: "b", Partitions: make([]kmsg.OffsetForLeaderEpochResponseTopicPartition, 1)},
		}})
		var got string
		for o := range EpochEnds(w) {
			got += fmt.Sprintf("%s/%d:%d:%d ", o.Topic, o.Partition, o.Code, o.Offset)
		}
		if got != "a/3:0:1099511627776 a/1:6:-1 b/0:0:0 " || w.Err() != nil || w.Left() != 0 {
			t.Errorf("version %d: got %q, error %v and %d bytes left", version, got, w.Err(), w.Left())
		}
	}
}

func TestDescribedGroups(t *testing.T) {
	members := []kmsg.DescribeGroupsResponseGroupMember{
		{MemberID: "m", InstanceID: new("i"), ClientID: "c", ClientHost: "h", ProtocolMetadata: make([]byte, 200), MemberAssignment: []byte("assigned")}, {},
	}
	for version := range int16(6) {
		w := windowOn(&kmsg.DescribeGroupsResponse{Version: version, Groups: []kmsg.DescribeGroupsResponseGroup{
			{Group: "a", State: "Stable", ProtocolType: "consumer", Protocol: "range", Members: members, AuthorizedOperations: 7}, {Group: "b", ErrorCode: 16},
		}})
		var got string
		DescribedGroups(w, func(name []byte, code int16) { got += fmt.Sprintf("%s:%d ", name, code) })
		if got != "a:0 b:16 " || w.Err() != nil || w.Left() != 0 {
			t.Errorf("version %d: got %q, error %v and %d bytes left", version, got, w.Err(), w.Left())
		}
	}
}

// An answer is one of the kinds that we read, in a version that we speak.
type answer struct {
	key     kmsg.Key
	version int16
}

func spoken() (all []answer) {
	for _, key := range []kmsg.Key{kmsg.ListOffsets, kmsg.DescribeConfigs} {
		for v := range key.Request().MaxVersion() + 1 {
			if _, ok := (wire.Versions{{ApiKey: key.Int16(), MinVersion: v, MaxVersion: v}}).Agree(key); ok {
				all = append(all, answer{key, v})
			}
		}
	}
	return all
}

// random fills in every field.
func (a answer) random(topics int) []byte {
	rng := rand.New(rand.NewPCG(1, uint64(a.version)))
	tags := func() (tags kmsg.Tags) {
		for range rng.IntN(5) - 2 {
			tags.Set(rng.Uint32N(20_000)+100, make([]byte, rng.IntN(20)))
		}
		return tags
	}
	text := func() *string { return []*string{nil, new(""), new("2"), new(strings.Repeat("0:1,", 50))}[rng.IntN(4)] }
	offsets := &kmsg.ListOffsetsResponse{Version: a.version, ThrottleMillis: rng.Int32(), UnknownTags: tags()}
	configs := &kmsg.DescribeConfigsResponse{Version: a.version, ThrottleMillis: rng.Int32(), UnknownTags: tags()}
	for i := range topics {
		t := kmsg.ListOffsetsResponseTopic{Topic: fmt.Sprint(strings.Repeat("t", i%200), i), UnknownTags: tags()}
		r := kmsg.DescribeConfigsResponseResource{ErrorCode: int16(i % 3), ErrorMessage: text(), ResourceType: 2, ResourceName: t.Topic, UnknownTags: tags()}
		for _, k := range rng.Perm(3)[:rng.IntN(4)] {
			t.Partitions = append(t.Partitions, kmsg.ListOffsetsResponseTopicPartition{
				Partition: rng.Int32(), ErrorCode: int16(k), Timestamp: rng.Int64(), Offset: int64(rng.Uint64()), LeaderEpoch: rng.Int32(), UnknownTags: tags(),
			})
			synonym := kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{Name: keys[0], Value: text(), Source: 5, UnknownTags: tags()}
			r.Configs = append(r.Configs, kmsg.DescribeConfigsResponseResourceConfig{
				Name: slices.Concat(keys, []string{"other"})[k], Value: text(), ReadOnly: true, Source: 1, ConfigType: 3, Documentation: text(), UnknownTags: tags(),
				ConfigSynonyms: slices.Repeat([]kmsg.DescribeConfigsResponseResourceConfigConfigSynonym{synonym}, k),
			})
		}
		offsets.Topics, configs.Resources = append(offsets.Topics, t), append(configs.Resources, r)
	}
	if a.key == kmsg.ListOffsets {
		return offsets.AppendTo(nil)
	}
	return configs.AppendTo(nil)
}

func (a answer) skim(r io.Reader, size int) (lines []string, err error) {
	req := a.key.Request()
	req.SetVersion(a.version)
	w := wire.NewWindow(&io.LimitedReader{R: r, N: int64(size)}, req)
	if a.key == kmsg.ListOffsets {
		for o := range Offsets(w) {
			lines = append(lines, fmt.Sprintf("%q %d %d %d", o.Topic, o.Partition, o.Code, o.Offset))
		}
	} else {
		for r := range Resources(w, keys) {
			lines = append(lines, fmt.Sprintf("%q %d %q", r.Name, r.Code, r.Values))
		}
	}
	return lines, w.Err()
}

func (a answer) byKmsg(t *testing.T, body []byte) (lines []string) {
	t.Helper()
	resp := a.key.Response()
	resp.SetVersion(a.version)
	if err := resp.ReadFrom(body); err != nil {
		t.Fatalf("kmsg refuses what we read: %v", err)
	}
	switch resp := resp.(type) {
	case *kmsg.ListOffsetsResponse:
		for _, topic := range resp.Topics {
			for _, p := range topic.Partitions {
				lines = append(lines, fmt.Sprintf("%q %d %d %d", topic.Topic, p.Partition, p.ErrorCode, p.Offset))
			}
		}
	case *kmsg.DescribeConfigsResponse:
		for _, r := range resp.Resources {
			values := map[string]string{}
			for _, c := range r.Configs {
				values[c.Name] = *cmp.Or(c.Value, new(""))
			}
			lines = append(lines, fmt.Sprintf("%q %d %q", r.ResourceName, r.ErrorCode, []string{values[keys[0]], values[keys[1]]}))
		}
	}
	return lines
}

func TestAgreesWithKmsgInEveryVersion(t *testing.T) {
	if len(spoken()) != 7+4 {
		t.Fatalf("we speak %v, want the versions that the readers name", spoken())
	}
	for _, a := range spoken() {
		// The largest passes through the window several times, and the others come byte by byte.
		for _, topics := range []int{0, 20, 5_000} {
			body := a.random(topics)
			var r io.Reader = bytes.NewReader(body)
			if topics < 100 {
				r = iotest.OneByteReader(r)
			}
			got, err := a.skim(r, len(body))
			if want := a.byKmsg(t, body); err != nil || !slices.Equal(got, want) || len(got) < topics {
				t.Errorf("%s v%d, %d topics: %d lines and error %v, which are not kmsg's %d", a.key.Name(), a.version, topics, len(got), err, len(want))
			}
		}
	}
}

func TestEveryTruncationIsRefused(t *testing.T) {
	for _, a := range spoken() {
		body := a.random(3)
		for n := range body {
			if _, err := a.skim(bytes.NewReader(body), n); !errors.Is(err, wire.ErrProtocol) {
				t.Fatalf("%s v%d, %d bytes of %d: got %v", a.key.Name(), a.version, n, len(body), err)
			}
		}
	}
}

// FuzzSkim wants whatever we accept to be what kmsg reads.
func FuzzSkim(f *testing.F) {
	all := spoken()
	for i, a := range all {
		f.Add(a.random(3), uint8(i))
	}
	f.Fuzz(func(t *testing.T, body []byte, choice uint8) {
		a := all[int(choice)%len(all)]
		got, err := a.skim(bytes.NewReader(body), len(body))
		if err == nil {
			if want := a.byKmsg(t, body); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		} else if !errors.Is(err, wire.ErrProtocol) && !errors.Is(err, wire.ErrTooLarge) {
			t.Fatalf("an error without a kind: %v", err)
		}
	})
}
