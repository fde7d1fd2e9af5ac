package main

import (
	"cmp"
	"slices"
	"strings"

	"rollcall/detector"
	"rollcall/internal/alert"
)

// Grafana's names for its colours.
const (
	green  = "green"
	blue   = "blue"
	orange = "orange"
	red    = "red"
	purple = "purple"
	plain  = "text"
)

// A scale gives each state a code, its index, which rises with its gravity.
type scale []state

type state struct {
	// label is the state's name in a state set, if it has one.
	label       string
	text, color string
}

func named[Name ~string](name Name, color string) state {
	return state{string(name), words(name), color}
}

func words[Name ~string](name Name) string {
	parts := strings.Split(string(name), "_")
	for i, part := range parts {
		parts[i] = cmp.Or(map[string]string{"isr": "ISR", "zookeeper": "ZooKeeper"}[part], part)
	}
	return strings.Join(parts, " ")
}

func (s scale) code(text string) int {
	code := slices.IndexFunc(s, func(st state) bool { return st.text == text })
	if code < 0 {
		panic("no state is called " + text)
	}
	return code
}

func verdicts() scale {
	return scale{
		named(detector.Healthy, green), named(detector.Maintenance, blue), named(detector.Degraded, orange),
		named(detector.Unknown, purple), {text: "not watched", color: purple}, named(detector.Incident, red),
	}
}

func brokerStates() scale {
	return scale{
		named(detector.StateUp, green), named(detector.StateCatchingUp, "light-blue"), named(detector.StateLeaving, "yellow"),
		named(detector.StateAway, "dark-blue"), named(detector.StateLagging, orange), named(detector.StateSilent, red),
	}
}

func writeStates() scale {
	return scale{
		{text: "safe", color: green}, {text: "fragile topics down", color: orange},
		{text: "not safe", color: red}, {text: "unknown", color: purple},
	}
}

// suppressionStates ends with the blockers. Of several, the last shows.
func suppressionStates() scale {
	states := scale{{text: "let through", color: plain}, {text: "may be held", color: blue}}
	for _, blocker := range detector.Blockers() {
		states = append(states, state{string(blocker), "let through: " + words(blocker), orange})
	}
	return states
}

// suppressionBands draws the ordinary state in grey, where the colour of text would make the brightest band.
func suppressionBands() scale {
	states := suppressionStates()
	states[states.code("let through")].color = "gray"
	return states
}

func reasonColor(reason detector.Reason) string {
	return verdicts()[verdicts().code(string(reason.Verdict()))].color
}

// reasonNames is for where a sentence would not fit.
func reasonNames() (states []state) {
	for _, reason := range detector.Reasons() {
		states = append(states, named(reason, plain))
	}
	return states
}

// reasonSentences has the words of the alerts, for each reason and each cause of blindness.
func reasonSentences() []state {
	states := blindness()
	for _, reason := range detector.Reasons() {
		if !slices.ContainsFunc(states, func(s state) bool { return s.label == string(reason) }) {
			states = append(states, state{string(reason), cmp.Or(reason.Summary(), words(reason)), reasonColor(reason)})
		}
	}
	return states
}

func blindness() (states []state) {
	for _, cause := range alert.Blindness() {
		states = append(states, state{cause.Value, cause.Summary, purple})
	}
	return states
}

func advisories() (states []state) {
	for _, advisory := range detector.Advisories() {
		states = append(states, named(advisory, orange))
	}
	return states
}

func refusedEvidence() (states []state) {
	for _, kind := range detector.EvidenceKinds() {
		states = append(states, state{string(kind), "no evidence of " + words(kind), orange})
	}
	return states
}

// Negative codes stand in for the countdown where there is none.
const (
	pagingNow   = -1
	noPageDue   = -2
	pageUnknown = -3
)
