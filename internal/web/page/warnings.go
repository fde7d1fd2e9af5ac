package page

// A warning is something wrong with rollcall or its surroundings, and not with Kafka.
type warning struct {
	Subject, Detail string
	// Name is the one that the log and the metrics use.
	Name string
	Fix  string
}

func (v *view) warn() {
	if n := v.Notifications; n != nil {
		for _, r := range n.Receivers {
			if trouble := r.Trouble(); trouble != "" {
				v.Warnings = append(v.Warnings, warning{Subject: "Notifications", Detail: trouble, Fix: "rollcall notify --test tries each receiver."})
			}
		}
		if n.OutboxProblem != "" {
			v.Warnings = append(v.Warnings, warning{Subject: "Notifications", Detail: n.OutboxProblem})
		}
	}
	for _, p := range ask(v.source.StateProblems) {
		v.Warnings = append(v.Warnings, warning{Subject: "State directory", Detail: p.Detail, Name: string(p.Kind)})
	}
	if problem := ask(v.source.MSKProblem); problem != "" {
		v.Warnings = append(v.Warnings, warning{
			Subject: "Amazon MSK", Detail: problem,
			Fix: "Verdicts go on without its API, but rollcall cannot tell MSK's patching or healing from any other restart.",
		})
	}
	if v.Wiring != nil {
		for _, p := range v.Wiring.Problems {
			v.Warnings = append(v.Warnings, warning{Subject: "Alert wiring", Detail: p.Detail, Name: string(p.Problem), Fix: p.Fix})
		}
	}
}

// ask gives the zero value for what a source leaves out.
func ask[T any](optional func() T) (value T) {
	if optional != nil {
		value = optional()
	}
	return value
}
