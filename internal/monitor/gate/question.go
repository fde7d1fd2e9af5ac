// Package gate answers "may I restart this broker now?". The rules are the
// detector's; this package finds the broker, and sees that a yes is fresh.
package gate

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"rollcall/detector"
	"rollcall/internal/report"
)

// A Question names a broker by id or by host. With neither, it asks whether
// the cluster is whole.
type Question struct {
	Broker       *detector.BrokerID
	Host         string
	AllowFragile bool
}

var errTwoNames = errors.New("name one broker, by id or by host")

// SetBroker names the broker by its id.
func (q *Question) SetBroker(text string) error {
	if q.Broker != nil || q.Host != "" {
		return errTwoNames
	}
	id, err := strconv.ParseUint(strings.TrimSpace(text), 10, 31)
	if err != nil {
		return errors.New("takes a broker id, such as 2")
	}
	q.Broker = new(detector.BrokerID(id))
	return nil
}

// SetHost names the broker by its host. An empty one is refused: it is a
// script's unset variable, and would turn the question into another.
func (q *Question) SetHost(text string) error {
	if q.Broker != nil || q.Host != "" {
		return errTwoNames
	}
	if q.Host = strings.TrimSpace(text); q.Host == "" {
		return errors.New("takes a broker's host, such as kafka-2 or kafka-2:9092")
	}
	return nil
}

// A Result is the JSON of the command and of the route.
type Result struct {
	KafkaCluster string `json:"kafka_cluster"`
	// Broker is nil when the question is about the cluster, or its host is unknown.
	Broker *detector.BrokerID `json:"broker,omitempty"`
	// Address is where that broker was last listed, if that is known.
	Address string `json:"address,omitempty"`
	detector.Clearance
	// Caveats say what a yes could not take into account.
	Caveats []string `json:"caveats,omitempty"`

	// controller is set for a quorum voter that is no broker.
	controller bool
}

func (q Question) ask(a *detector.Assessment) Result {
	result := Result{Broker: q.Broker}
	if a.Blind != nil {
		result.Clearance = cannotTell(detector.Obstacle{Sentence: report.CannotSee(*a.Blind)})
		return result
	}
	if q.Host != "" && a.Cluster != nil {
		matches := BrokersAt(q.Host, a.Brokers)
		if len(matches) != 1 {
			return Result{Clearance: cannotTell(HostTrouble(q.Host, matches, a.Brokers))}
		}
		result.Broker = &matches[0]
	}
	id := detector.NoBroker
	if result.Broker != nil {
		id = *result.Broker
	}
	result.Clearance = a.Check(id, q.AllowFragile)
	if i := slices.IndexFunc(a.Brokers, func(b detector.Broker) bool { return b.ID == id }); i >= 0 {
		result.Address = report.Address(a.Brokers[i])
	} else {
		result.controller = a.Cluster != nil && slices.Contains(a.Cluster.Voters, id)
	}
	return result
}

func cannotTell(why detector.Obstacle) detector.Clearance {
	return detector.Clearance{Answer: detector.CannotTell, Obstacles: []detector.Obstacle{why}}
}

// HostTrouble says why a host names no one broker. It does not guess that an unknown one is the broker that is away:
// it may be another name for one that is running.
func HostTrouble(host string, matches []detector.BrokerID, brokers []detector.Broker) detector.Obstacle {
	if len(matches) > 0 {
		return detector.Obstacle{Brokers: matches, Sentence: fmt.Sprintf("Brokers %s are all at %q. Add the port, or give an id.", report.IDs(matches), host)}
	}
	const most = 6
	var known []string
	for _, b := range brokers[:min(len(brokers), most)] {
		known = append(known, fmt.Sprintf("%d is %s", b.ID, cmp.Or(report.Address(b), "away, so only its id finds it")))
	}
	if len(brokers) > most {
		known = append(known, "rollcall status lists the rest")
	}
	return detector.Obstacle{Sentence: fmt.Sprintf("No broker is known at %q: %s.", host, strings.Join(known, "; "))}
}

// BrokersAt finds the brokers that advertise a host, with or without a port.
// Failing that, it tries the short name against the full one.
func BrokersAt(address string, brokers []detector.Broker) []detector.BrokerID {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = strings.Trim(address, "[]")
	}
	host = canonical(host)
	var exact, short []detector.BrokerID
	for _, b := range brokers {
		switch advertised := canonical(b.Host); {
		case b.Host == "" || port != "" && port != strconv.Itoa(int(b.Port)):
		case advertised == host:
			exact = append(exact, b.ID)
		case abbreviates(host, advertised) || abbreviates(advertised, host):
			short = append(short, b.ID)
		}
	}
	if len(exact) > 0 {
		return exact
	}
	return short
}

func canonical(host string) string {
	host = strings.ToLower(strings.TrimSuffix(host, "."))
	if ip, err := netip.ParseAddr(host); err == nil {
		return ip.String()
	}
	if host == "localhost" {
		return "127.0.0.1"
	}
	return host
}

func abbreviates(short, full string) bool {
	_, notIP := netip.ParseAddr(full)
	return notIP != nil && strings.HasPrefix(full, short+".")
}
