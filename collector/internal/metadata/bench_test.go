package metadata

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// BenchmarkRead reads 200,000 partitions, beside kmsg.
func BenchmarkRead(b *testing.B) {
	resp := sample(0)
	for t := range 4_000 {
		topic := kmsg.MetadataResponseTopic{Topic: new(fmt.Sprintf("topic-%04d", t))}
		for p := range int32(50) {
			ids := []int32{p % 30, (p + 1) % 30, (p + 2) % 30}
			topic.Partitions = append(topic.Partitions, kmsg.MetadataResponseTopicPartition{Partition: p, Leader: ids[0], Replicas: ids, ISR: ids})
		}
		resp.Topics = append(resp.Topics, topic)
	}
	body, known := resp.AppendTo(nil), mustRead(b, resp, nil).Catalog
	for _, topic := range resp.Topics[len(resp.Topics)-4_000:] {
		topic.Partitions[0].ISR = topic.Partitions[0].ISR[1:]
	}
	changed := resp.AppendTo(nil)
	for name, decode := range map[string]func() error{
		"unchanged": func() error { _, err := read(body, resp.Version, known); return err },
		"changed":   func() error { _, err := read(changed, resp.Version, known); return err },
		"all new":   func() error { _, err := read(body, resp.Version, nil); return err },
		"kmsg":      func() error { return (&kmsg.MetadataResponse{Version: resp.Version}).ReadFrom(body) },
	} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				if err := decode(); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
