package detector_test

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"rollcall/detector"
)

// words is a command's arguments. A malformed one fails the test.
type words struct {
	s    *stage
	list []string
}

func (w words) has(word string) bool { return slices.Contains(w.list, word) }

func (w words) integer(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		w.s.fail("%v", err)
	}
	return n
}

func (w words) broker(i int) id { return id(w.integer(w.list[i])) }

// limit is an optional count of partitions.
func (w words) limit(i int) int {
	if i >= len(w.list) {
		return math.MaxInt
	}
	return w.integer(w.list[i])
}

func (w words) duration(i int) time.Duration {
	length, err := time.ParseDuration(w.list[i])
	if err != nil {
		w.s.fail("%v", err)
	}
	return length
}

// option is the value of a name=value argument.
func (w words) option(name, otherwise string) string {
	for _, word := range w.list {
		if value, found := strings.CutPrefix(word, name+"="); found {
			return value
		}
	}
	return otherwise
}

func (w words) ids(text string) []id {
	var ids []id
	for field := range strings.SplitSeq(text, ",") {
		ids = append(ids, id(w.integer(field)))
	}
	return ids
}

func (s *stage) run(command string) {
	s.history = append(s.history, command)
	fields := strings.Fields(command)
	if times, body, _ := strings.Cut(strings.TrimPrefix(command, "repeat "), ":"); fields[0] == "repeat" {
		for range (words{s: s}).integer(times) {
			for one := range strings.SplitSeq(body, ";") {
				s.run(strings.TrimSpace(one))
			}
		}
		return
	}
	name, w := fields[0], words{s, fields[1:]}
	if !s.setUp(name, w) && !s.actOnBroker(name, w) && !s.actOnTopic(name, w) && !s.actOnCluster(name, w) && !s.actOnClients(name, w) && !s.actOnDaemon(name, w) && !s.ask(name, w) {
		s.fail("unknown command %q", name)
	}
}

func (s *stage) setUp(name string, w words) bool {
	switch name {
	case "brokers":
		for _, word := range w.list {
			number, rack, _ := strings.Cut(word, "@")
			s.addBroker(id(w.integer(number)), rack)
		}
	case "zookeeper":
		s.mode, s.controller = detector.ZooKeeper, 1
	case "before-3.7":
		s.uncapped = true
	case "list-ahead":
		s.listAhead = true
	case "list-stale":
		s.listStale = true
	case "no-ticks":
		s.noTicks = true
	case "ticks":
		s.noTicks = false
	case "voters":
		clear(s.voters)
		for _, v := range w.ids(w.list[0]) {
			s.voters[v] = time.Time{}
		}
		s.controller = w.ids(w.list[0])[0]
	case "deny":
		s.denied[detector.EvidenceKind(w.list[0])] = true
	case "set":
		s.set(w)
	default:
		return false
	}
	return true
}

func (s *stage) set(w words) {
	c := &s.config
	budgets := map[string]*time.Duration{
		"confirm": &c.Confirm, "restart_budget": &c.RestartBudget, "crash_budget": &c.CrashBudget,
		"unreachable_budget": &c.UnreachableBudget, "stall_budget": &c.StallBudget, "catchup_budget": &c.CatchupBudget,
		"suppress_limit": &c.SuppressLimit, "linger": &c.Linger,
	}
	switch setting := w.list[0]; setting {
	case "rack_rolls":
		c.RackRolls = true
	case "poll_interval":
		c.PollInterval, s.poll = w.duration(1), w.duration(1)
	case "max_restarts":
		c.MaxRestarts = w.integer(w.list[1])
	case "ignore_topics":
		c.IgnoreTopics = regexp.MustCompile(w.list[1])
	default:
		*budgets[setting] = w.duration(1)
	}
}

func (s *stage) actOnBroker(name string, w words) bool {
	action, known := map[string]func(id){
		"drain":    s.drain,
		"fence":    s.fence,
		"list":     s.list,
		"unlist":   func(b id) { s.nodes[b].listed = false },
		"refuse":   func(b id) { s.setOutcome(b, detector.Failed) },
		"hang":     func(b id) { s.setOutcome(b, detector.Waiting) },
		"reject":   func(b id) { s.setOutcome(b, detector.Rejected) },
		"unprobed": func(b id) { s.setOutcome(b, 0) },
		"answer":   func(b id) { s.setOutcome(b, detector.Answered) },
		"shrink":   func(b id) { s.shrink(b, w.limit(1)) },
		"rejoin":   func(b id) { s.rejoin(b, w.limit(1)) },
		"lag": func(b id) {
			s.nodes[b].lag, s.nodes[b].rate = int64(w.integer(w.list[1])), int64(w.integer(strings.TrimSuffix(w.list[2], "/s")))
		},
		"cut-off":   func(b id) { s.nodes[b].cutOffAt = s.offset },
		"reconnect": func(b id) { s.nodes[b].cutOffAt = 0 },
		"fail-dir":  s.failDir,
		"stop":      s.stop,
		"kill":      s.kill,
		"start":     s.start,
		"restart":   s.restart,
	}[name]
	if known {
		action(w.broker(0))
	}
	return known
}

func (s *stage) stop(b id) {
	s.drain(b)
	s.wait(2 * time.Second)
	s.fence(b)
	s.setOutcome(b, detector.Failed)
	s.wait(time.Second)
}

func (s *stage) kill(b id) {
	s.setOutcome(b, detector.Failed)
	s.wait(9 * time.Second)
	s.fence(b)
	s.wait(time.Second)
}

func (s *stage) start(b id) {
	s.list(b)
	s.setOutcome(b, detector.Answered)
	s.wait(time.Second)
}

func (s *stage) restart(b id) {
	s.stop(b)
	s.wait(26 * time.Second)
	s.start(b)
	s.rejoin(b, math.MaxInt)
	s.wait(30 * time.Second)
}

func (s *stage) failDir(b id) {
	s.nodes[b].failedDir = true
	for i, p := range s.partitions() {
		if i%2 == 0 && slices.Contains(p.replicas, b) {
			p.leave(b)
			p.offline = append(p.offline, b)
		}
	}
}

func (s *stage) actOnTopic(name string, w words) bool {
	if name == "topic" {
		s.createTopic(w)
		return true
	}
	action, known := map[string]func(*topic){
		"delete":  func(*topic) { delete(s.topics, w.list[0]) },
		"min-isr": func(t *topic) { t.config.MinISR = w.integer(w.list[1]) },
		"add-replica": func(t *topic) {
			for _, p := range t.partitions {
				if b := w.broker(1); !slices.Contains(p.replicas, b) {
					p.replicas, p.adding = append(slices.Clone(p.replicas), b), append(slices.Clone(p.adding), b)
				}
			}
		},
		"remove-replica": func(t *topic) {
			for _, p := range t.partitions {
				p.leave(w.broker(1))
				p.replicas = without(p.replicas, w.broker(1))
			}
		},
		"isr": func(t *topic) {
			p := t.partitions[0]
			p.isr = w.ids(w.list[1])
			p.leader = p.isr[0]
		},
		"placement": func(t *topic) { t.config.Placement = w.placement() },
		"stuck": func(*topic) {
			s.stuck = append(s.stuck, detector.StuckWrite{Partition: detector.PartitionID{Topic: w.list[0]}, Leader: id(w.integer(w.option("leader", "")))})
		},
		"unstuck": func(*topic) {
			s.stuck = slices.DeleteFunc(s.stuck, func(write detector.StuckWrite) bool { return write.Partition.Topic == w.list[0] })
		},
		"handover": func(*topic) {
			s.handovers = append(s.handovers, detector.Handover{
				Partition: detector.PartitionID{Topic: w.list[0]}, To: id(w.integer(w.option("to", ""))),
				Committed: int64(w.integer(w.option("committed", ""))), Inherited: int64(w.integer(w.option("inherited", ""))),
			})
		},
	}[name]
	if known {
		action(s.topics[w.list[0]])
	}
	return known
}

func (s *stage) createTopic(w words) {
	assignments := s.striped(min(w.integer(w.option("replicas", "3")), len(s.nodes)))
	if on := w.option("on", ""); on != "" {
		assignments = slices.Repeat([][]id{w.ids(on)}, w.integer(w.option("partitions", "1")))
	}
	placement, observers := w.placement(), 0
	if placement != nil {
		for _, rack := range placement.Observers {
			observers += rack.Count
		}
	}
	s.addTopic(w.list[0], w.integer(w.option("min_isr", "2")), observers, assignments).config.Placement = placement
}

// placement reads sync=2@east,1@west observers=2@north.
func (w words) placement() *detector.Placement {
	racks := func(name string) []detector.RackCount {
		var counts []detector.RackCount
		for field := range strings.FieldsFuncSeq(w.option(name, ""), func(r rune) bool { return r == ',' }) {
			n, rack, _ := strings.Cut(field, "@")
			counts = append(counts, detector.RackCount{Rack: rack, Count: w.integer(n)})
		}
		return counts
	}
	if len(racks("sync")) == 0 {
		return nil
	}
	return &detector.Placement{Synchronous: racks("sync"), Observers: racks("observers")}
}

func (s *stage) actOnCluster(name string, w words) bool {
	switch name {
	case "quorum":
		s.quorumLost = w.has("lost")
	case "controller":
		s.controller = w.broker(0)
	case "stop-voter":
		s.voters[w.broker(0)] = s.now
	case "start-voter":
		s.voters[w.broker(0)] = time.Time{}
	case "cluster-id":
		s.id = w.list[0]
	case "topics":
		s.hideTopics = w.has("invisible")
	case "hidden-topics":
		s.hidden = w.integer(w.list[0])
	case "msk":
		operation := w.option("operation", "")
		s.msk = &detector.MSK{
			State: w.list[0], Operation: operation, RestartsBrokers: operation == "SECURITY_PATCHING",
			Express: w.has("express"), Rebalancing: w.has("rebalancing"),
		}
		if w.has("unreachable") {
			s.msk = nil
		}
	default:
		return false
	}
	return true
}

func (s *stage) actOnDaemon(name string, w words) bool {
	switch name {
	case "wait":
		s.wait(w.duration(0))
	case "network":
		s.blind, s.urgent = w.has("down"), true
	case "set-clock":
		step := w.duration(0)
		s.now, s.polledAt, s.clockStep = s.now.Add(step), s.polledAt.Add(step), step
	case "pause":
		s.now, s.urgent = s.now.Add(w.duration(0)), true
	case "declare":
		s.declare(w)
	case "end":
		s.declared = slices.DeleteFunc(slices.Clone(s.declared), func(d detector.Declaration) bool { return string(d.Kind) == w.list[0] })
	case "leave-out":
		s.declared = slices.Clone(s.declared)
		for i, d := range s.declared {
			s.declared[i].Brokers = slices.DeleteFunc(slices.Clone(d.Brokers), func(b id) bool { return slices.Contains(w.ids(w.list[0]), b) })
		}
	case "new-daemon":
		s.newDaemon(w)
	default:
		return false
	}
	return true
}

// declare never takes an expired declaration away: the detector must not count on its source for that.
func (s *stage) declare(w words) {
	s.declaredSoFar++
	d := detector.Declaration{
		ID: strconv.Itoa(s.declaredSoFar), Kind: detector.DeclarationKind(w.list[0]), Rack: w.option("rack", ""),
		Start: s.now, End: s.now.Add(w.duration(1)), Reason: strings.ReplaceAll(w.option("reason", ""), "_", " "),
	}
	if ids := w.option("brokers", ""); ids != "" {
		d.Brokers = w.ids(ids)
	}
	s.declared = append(slices.Clip(s.declared), d)
}

func (s *stage) newDaemon(w words) {
	s.now = s.now.Add(w.duration(0))
	s.started, s.polled, s.lastLine = false, detector.Observation{}, ""
	if s.detector == nil || !w.has("with-state") {
		s.detector, s.invariants = nil, invariants{}
		return
	}
	s.detector = s.restored(nil)
}

func (s *stage) restored(last *detector.Observation) *detector.Detector {
	saved, err := s.detector.Save()
	if err != nil {
		s.fail("%v", err)
	}
	restored, err := detector.Restore(s.config, saved, last)
	if err != nil {
		s.fail("%v", err)
	}
	return restored
}

func (s *stage) ask(name string, w words) bool {
	a := s.latest
	switch name {
	case "say":
		s.print("%s", a.Summary)
		for _, advice := range a.Advisories {
			s.print("%s", advice.Sentence)
		}
	case "countdown":
		if a.Escalation == nil {
			s.print("none")
		} else {
			s.print("%s at %s", a.Escalation.Reason, a.Escalation.At.Format(time.TimeOnly))
		}
	case "states":
		var states []string
		for _, b := range a.Brokers {
			states = append(states, fmt.Sprintf("%d %s", b.ID, b.State))
		}
		s.print("%s", strings.Join(states, ", "))
	case "figures":
		c := a.Cluster
		s.print("under-replicated %d, under min ISR %d, offline %d, fragile down %d, harmed %v", c.UnderReplicated, c.UnderMinISR, c.Offline, c.FragileDown, c.Harmed)
	case "observers":
		s.print("%+v", a.Cluster.Observers)
	case "weaknesses":
		for _, weakness := range a.Cluster.Weaknesses {
			s.print("%s: %s (%d)", weakness.Kind, weakness.Topic, weakness.Partitions)
		}
	case "incident-reasons":
		s.print("%v", a.IncidentReasons)
	case "timeline":
		for _, entry := range a.Event.Timeline {
			s.print("%s %s", entry.At.Format(time.TimeOnly), entry.Sentence)
		}
	case "event":
		s.printEvent(a.Event)
	case "reasons":
		for _, f := range slices.Concat(a.Reasons, a.Pending) {
			s.print("%s", f.Sentence)
		}
	case "blockers":
		s.print("%v", a.Blockers)
	case "declarations":
		for _, d := range a.Declarations {
			s.print("%s%s until %s", d.Kind, bracket(d.Brokers), d.End.Format(time.TimeOnly))
		}
	case "quorum-voters":
		s.print("%v, down %v", a.Cluster.Voters, a.Cluster.VotersDown)
	case "writes-safe":
		s.print("%v", a.Cluster.WritesSafe)
	case "check":
		s.check(w)
	default:
		return false
	}
	return true
}

func (s *stage) printEvent(e *detector.Event) {
	if e == nil {
		s.print("none")
		return
	}
	s.print("%s", describeEvent(e))
	text := fmt.Sprintf("worst %s, lead %q, from %s", e.Worst, e.Lead, e.Start.Format(time.TimeOnly))
	if !e.IncidentStart.IsZero() {
		text += ", incident from " + e.IncidentStart.Format(time.TimeOnly)
	}
	if !e.Settled.IsZero() {
		text += ", settled at " + e.Settled.Format(time.TimeOnly)
	}
	if len(e.VotersDown) > 0 || len(e.Voters) > 1 {
		text += fmt.Sprintf(", voters %v, down %v", e.Voters, e.VotersDown)
	}
	s.print("%s", text)
}

func (s *stage) check(w words) {
	b := detector.NoBroker
	if len(w.list) > 0 {
		b = w.broker(0)
	}
	clearance := s.latest.Check(b, w.has("allow-fragile"))
	s.print("%s", clearance.Answer)
	for _, obstacle := range slices.Concat(clearance.Obstacles, clearance.Warnings) {
		s.print("%s", obstacle.Sentence)
	}
}
