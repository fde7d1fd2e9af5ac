//go:build bench

package bench

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"rollcall/internal/testkit/kafkatest"
	"rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
)

const (
	realTopics = 60
	// watchers lift the cost well above what an idle broker uses.
	watchers = 20
)

// TestBrokerLoad uses one broker, which therefore answers everything that each watcher asks.
func TestBrokerLoad(t *testing.T) {
	binary := rollcalltest.Binary(t)
	cluster := kafkatest.Start(t, kafkatest.Options{
		Brokers: 1, JMXExporter: `includeObjectNames: ["java.lang:type=Runtime"]`,
		// The harness's JVM is tuned to start quickly; this lets it optimise as in production.
		JVMFlags: []string{"-XX:TieredStopAtLevel=4"},
	})
	broker := cluster.Broker(1)
	for i := range realTopics {
		cluster.CreateTopic(t, kafkatest.Topic{Name: fmt.Sprintf("topic-%04d", i), Replicas: kafkatest.Spread(50, 1), MinISR: 1})
	}
	s := newSubject(t, binary)
	for range watchers {
		listen := testtool.Addr(t)
		s.start(t, command(binary, broker.Addr(), listen), listen)
	}
	time.Sleep(4 * *window) // for the JVM's compiler
	watched := cpuPerInterval(t, broker)
	s.scrapeFor(t, 0, 0)
	s.shows(t, "rollcall_partitions{", realTopics*50, watchers)
	s.stop(t)
	idle := cpuPerInterval(t, broker)
	fmt.Printf("broker CPU per interval with %d partitions: %.1f ms idle, %.1f ms with %d watchers, %.1f ms for each\n",
		realTopics*50, milliseconds(idle), milliseconds(watched), watchers, milliseconds((watched-idle)/watchers))
}

func cpuPerInterval(t *testing.T, broker *kafkatest.Node) time.Duration {
	before := brokerCPU(t, broker)
	time.Sleep(2 * *window)
	return (brokerCPU(t, broker) - before) / (2 * *window / interval)
}

func brokerCPU(t *testing.T, broker *kafkatest.Node) time.Duration {
	resp, err := http.Get("http://" + broker.JMXAddr() + "/metrics")
	testtool.Must(t, err)
	defer resp.Body.Close()
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(resp.Body)
	testtool.Must(t, err)
	return time.Duration(families["process_cpu_seconds_total"].GetMetric()[0].GetCounter().GetValue() * float64(time.Second))
}
