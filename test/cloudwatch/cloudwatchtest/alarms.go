package cloudwatchtest

import (
	"cmp"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"go.yaml.in/yaml/v3"

	"rollcall/internal/testkit/testtool"
)

// Alarms are those of the shipped template, in a model of CloudWatch's documented evaluation.
// It fails the test at anything that it does not model.
type Alarms struct {
	t   testing.TB
	api *API
	// parameters are the stack's.
	parameters map[string]string
	// lookBack is how many periods the evaluation range has beyond an alarm's own. AWS does not say.
	lookBack int
	alarms   map[string]*alarm
}

type metric struct {
	Namespace  string `yaml:"Namespace"`
	Name       string `yaml:"MetricName"`
	Dimensions []struct {
		Name  string `yaml:"Name"`
		Value string `yaml:"Value"`
	} `yaml:"Dimensions"`
}

// An alarm has a !Ref as the name that it refers to.
type alarm struct {
	Rule yaml.Node `yaml:"AlarmRule"`

	Metric    metric `yaml:",inline"`
	Statistic string `yaml:"Statistic"`
	Period    int    `yaml:"Period"`
	Metrics   []struct {
		ID         string `yaml:"Id"`
		Expression string `yaml:"Expression"`
		Stat       struct {
			Metric    metric `yaml:"Metric"`
			Statistic string `yaml:"Stat"`
			Period    int    `yaml:"Period"`
		} `yaml:"MetricStat"`
	} `yaml:"Metrics"`
	Periods    int     `yaml:"EvaluationPeriods"`
	ToAlarm    int     `yaml:"DatapointsToAlarm"`
	Comparison string  `yaml:"ComparisonOperator"`
	Threshold  float64 `yaml:"Threshold"`
	Missing    string  `yaml:"TreatMissingData"`

	filled, firing bool
}

// Deploy makes a stack for one cluster.
func (a *API) Deploy(t testing.TB, namespace, cluster string, lookBack int) *Alarms {
	var template struct {
		Resources map[string]struct {
			Properties *alarm `yaml:"Properties"`
		} `yaml:"Resources"`
	}
	path := filepath.Join(testtool.ModuleRoot(t), "deploy", "cloudformation", "alarms.yaml")
	testtool.Must(t, yaml.Unmarshal([]byte(testtool.ReadFile(t, path)), &template))
	stack := &Alarms{t, a, map[string]string{"Namespace": namespace, "KafkaCluster": cluster}, lookBack, map[string]*alarm{}}
	for name, resource := range template.Resources {
		one := resource.Properties
		if m := one.Metrics; len(m) == 2 && m[1].Expression == "FILL("+m[0].ID+", 0)" {
			one.Metric, one.Statistic, one.Period, one.filled = m[0].Stat.Metric, m[0].Stat.Statistic, m[0].Stat.Period, true
		}
		if one.Rule.IsZero() && (one.Statistic != "Maximum" || one.Comparison != "GreaterThanOrEqualToThreshold") {
			t.Fatalf("alarm %s is beyond the model", name)
		}
		stack.alarms[name] = one
	}
	return stack
}

// Starved names the metric alarms that no datapoint has reached: a wrong namespace, name or dimension.
func (s *Alarms) Starved() (names []string) {
	calls := s.api.Calls()
	for name, a := range s.alarms {
		if _, found := s.maximum(calls, a.Metric, time.Time{}, time.Now()); a.Rule.IsZero() && !found {
			names = append(names, name)
		}
	}
	return names
}

// Evaluate brings every metric alarm up to date. CloudWatch does so once in each period.
func (s *Alarms) Evaluate() {
	calls := s.api.Calls()
	for _, a := range s.alarms {
		if a.Rule.IsZero() {
			s.evaluate(calls, a)
		}
	}
}

// evaluate takes the latest real datapoints in the range, and treats as missing only what they fall short by.
func (s *Alarms) evaluate(calls []Call, a *alarm) {
	period := time.Duration(a.Period) * time.Second
	present, breaching, end := 0, 0, time.Now().Truncate(period)
	for i := 0; i < a.Periods+s.lookBack && present < a.Periods; i, end = i+1, end.Add(-period) {
		if value, found := s.maximum(calls, a.Metric, end.Add(-period), end); found || a.filled {
			if present++; value >= a.Threshold {
				breaching++
			}
		}
	}
	if a.Missing == "breaching" {
		breaching += a.Periods - present
	}
	if present > 0 || a.Missing != "ignore" {
		a.firing = breaching >= cmp.Or(a.ToAlarm, a.Periods)
	}
}

func (s *Alarms) maximum(calls []Call, m metric, from, until time.Time) (most float64, found bool) {
	var pairs []string
	for _, d := range m.Dimensions {
		pairs = append(pairs, d.Name+"="+s.parameters[d.Value])
	}
	wanted := strings.Join(pairs, ",")
	for _, c := range calls {
		if value, ok := c.Values[m.Name]; ok && !c.At.Before(from) && c.At.Before(until) && c.Namespace == s.parameters[m.Namespace] && c.Dimensions == wanted {
			most, found = max(most, value), true
		}
	}
	return most, found
}

var inAlarm = regexp.MustCompile(`ALARM\("\$\{(\w+)\}"\)`)

// Firing reports whether a resource was in ALARM at the last evaluation.
func (s *Alarms) Firing(resource string) bool {
	a := s.alarms[resource]
	if a.Rule.IsZero() {
		return a.firing
	}
	rule, err := parser.ParseExpr(strings.NewReplacer(" AND ", " && ", " OR ", " || ", "NOT ", "!").Replace(inAlarm.ReplaceAllString(a.Rule.Value, "$1")))
	testtool.Must(s.t, err)
	return s.holds(rule)
}

func (s *Alarms) holds(rule ast.Expr) bool {
	switch e := rule.(type) {
	case *ast.Ident:
		return s.Firing(e.Name)
	case *ast.ParenExpr:
		return s.holds(e.X)
	case *ast.UnaryExpr:
		return !s.holds(e.X)
	case *ast.BinaryExpr:
		if e.Op == token.LAND {
			return s.holds(e.X) && s.holds(e.Y)
		}
		return s.holds(e.X) || s.holds(e.Y)
	}
	panic(fmt.Sprintf("a rule with %T is beyond the model", rule))
}
