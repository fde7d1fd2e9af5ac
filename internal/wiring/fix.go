package wiring

import (
	"fmt"
	"slices"
	"strings"

	"rollcall/internal/wiring/amconfig"
	"rollcall/internal/wiring/classify"
	"rollcall/internal/wiring/topology"
	"rollcall/internal/wiring/yamledit"
	"rollcall/rules"
)

// A fixer adds to an Alertmanager configuration. Its Survey sees the document as it now is.
type fixer struct {
	Survey
	doc *yamledit.Document
	err error
}

// Fix adds to alertmanager.yml what it lacks, and removes nothing. It returns the problems that will be
// left once that is loaded, and Prometheus scrapes rollcall at the given interval with its rules as shipped.
func (s *Survey) Fix(doc *yamledit.Document, in Installation) ([]Problem, error) {
	f := &fixer{Survey: *s, doc: doc}
	f.rollcall.Job, f.rollcall.Interval = in.Job, in.Interval
	if in.RulesSound && !s.rollcall.RulesSound {
		f.rollcall.missing, f.rollcall.failing, f.rollcall.ruleInterval, f.rollcall.older = nil, nil, ruleInterval, false
	}
	if f.alertmanager, f.err = amconfig.Parse(doc.String()); f.err != nil {
		return nil, f.err
	}
	if err := s.options.checkReceivers(f.alertmanager); err != nil {
		return nil, err
	}
	before := f.teamDeliveries()
	f.addChildRoutes()
	f.addOwnRoutes()
	f.narrowInhibitRules()
	f.addInhibitRules()
	for i, after := range f.teamDeliveries() {
		if f.err == nil && after != before[i] {
			f.err = fmt.Errorf("cannot add routes without changing where an alert goes, from %s to %s: does an anchor share a route?", before[i], after)
		}
	}
	return f.problems(), f.err
}

func insert[T any](f *fixer, path yamledit.Path, end yamledit.End, item T, comment string) {
	if f.err == nil {
		f.err = yamledit.Insert(f.doc, path, end, item, comment)
	}
	if f.err == nil {
		var edited *amconfig.Config
		if edited, f.err = amconfig.Parse(f.doc.String()); f.err == nil {
			f.alertmanager = edited
		}
	}
}

// teamDeliveries says who gets each of the team's alerts, and at what times.
func (f *fixer) teamDeliveries() (all []string) {
	for _, a := range f.alerts {
		for _, set := range a.sets {
			words := []string{a.Alert.Alert}
			for _, d := range f.alertmanager.Deliveries(set.labels) {
				words = append(words, whoAndWhen(d))
			}
			all = append(all, strings.Join(words, " "))
		}
	}
	return all
}

func (f *fixer) addChildRoutes() {
	for _, child := range f.childRoutes() {
		path := yamledit.Path{"route", "routes"}
		for _, index := range child.path {
			path = path.Item(index).To("routes")
		}
		insert(f, path, yamledit.Last, child.route, "rollcall: held alerts keep this receiver, and are sent soon after their release.")
	}
}

func (f *fixer) addOwnRoutes() {
	top := yamledit.Path{"route", "routes"}
	pages, tickets := f.destinations()
	for _, d := range []destination{tickets, pages} {
		for i, route := range slices.Backward(f.ownRoutes(d)) {
			comment := map[Kind]string{PageMisrouted: "rollcall: its pages.", TicketMisrouted: "rollcall: its tickets."}[d.misrouted]
			if i > 0 {
				comment = ""
			}
			insert(f, top, yamledit.First, route, comment)
		}
	}
	if slices.ContainsFunc(f.anyBroker(), func(broker topology.BrokerID) bool {
		source := f.source(f.cluster.Name, broker)
		return slices.Contains(rules.Sources(), source[amconfig.AlertName]) && (f.alertmanager.Notified(source) != nil || !f.routedByName(source[amconfig.AlertName]))
	}) {
		route := amconfig.Route{Receiver: f.nobody(), Matchers: amconfig.Matchers{amconfig.OneOf(amconfig.AlertName, rules.Sources()...)}}
		insert(f, top, yamledit.First, route, "rollcall: these only inhibit, and are for nobody. Keep rollcall's routes first.")
	}
}

// nobody names a receiver that is meant to send nothing, and adds one if there is none.
func (f *fixer) nobody() string {
	for _, name := range []string{"nobody", "null", "blackhole", "devnull", "rollcall-nobody"} {
		if f.alertmanager.HasReceiver(name) && !f.alertmanager.Sends(name) {
			return name
		}
	}
	name := "nobody"
	for f.alertmanager.HasReceiver(name) {
		name = "rollcall-" + name
	}
	insert(f, yamledit.Path{"receivers"}, yamledit.Last, Labels{"name": name}, "rollcall: leave this one empty.")
	return name
}

func (f *fixer) narrowInhibitRules() {
	names := map[int][]string{}
	for _, o := range f.overreaches() {
		names[o.rule] = append(names[o.rule], o.alert)
	}
	for i, rule := range f.alertmanager.InhibitRules {
		switch path := (yamledit.Path{"inhibit_rules"}).Item(i); {
		case names[i] == nil:
		case namesSource(rule):
			insert(f, path.To("target_matchers"), yamledit.Last, amconfig.OneOf(amconfig.AlertName, names[i]...).Not(), "rollcall: this rule must not hold these.")
		default: // the team's own rule, which should go on as it did
			insert(f, path.To("source_matchers"), yamledit.Last, amconfig.OneOf(amconfig.AlertName, rules.Sources()...).Not(), "rollcall: its sources must not set this rule off.")
		}
	}
}

func (f *fixer) addInhibitRules() {
	type lack struct {
		hold
		names []string
	}
	var lacks []lack
	var refused []string
	for _, a := range f.alerts {
		if a.refused && a.Class == classify.RestartNoise && !f.refusedEarlier(a) {
			refused = append(refused, a.Alert.Alert)
		}
		for _, h := range slices.DeleteFunc(slices.Clone(a.holds), f.inPlace) {
			i := slices.IndexFunc(lacks, func(l lack) bool { return l.broker == h.broker && l.matchers.String() == h.matchers.String() })
			if i < 0 {
				i, lacks = len(lacks), append(lacks, lack{hold: h})
			}
			lacks[i].names = append(lacks[i].names, h.sets[0].labels[amconfig.AlertName])
		}
	}
	slices.SortStableFunc(lacks, func(a, b lack) int { return int(a.broker - b.broker) })
	path := yamledit.Path{"inhibit_rules"}
	for _, l := range lacks {
		comment := "rollcall: what any restart of this cluster sets off."
		if l.broker != topology.NoBroker {
			comment = fmt.Sprintf("rollcall: what broker %d's restart sets off about that broker.", l.broker)
		}
		target := slices.Concat(amconfig.Matchers{amconfig.OneOf(amconfig.AlertName, l.names...)}, l.matchers)
		// Where relabelling spoils the source, the rule would do nothing.
		if source := f.sourceMatchers(l.broker); source.Match(f.source(f.cluster.Name, l.broker)) {
			insert(f, path, yamledit.Last, amconfig.InhibitRule{Source: source, Target: target}, comment)
		}
	}
	if refused != nil {
		insert(f, path, yamledit.Last, f.refusal(refused...), "rollcall: this matches nothing. It records --never-hold, so that later checks do not ask again.")
	}
}
