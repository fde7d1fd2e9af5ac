package main

import (
	"context"

	"rollcall/internal/cli/doctor"
	"rollcall/internal/wiring"
)

func runDoctor(ctx context.Context, in *invocation) error {
	if _, err := in.parse(0, 0); err != nil {
		return err
	}
	findings, err := examine(ctx, in)
	if err != nil {
		return err
	}
	if err := ctx.Err(); err != nil {
		return err // an interrupted examination's findings would be false
	}
	if err := findings.Print(in.stdout); err != nil {
		return err
	}
	if findings.Problems() > 0 {
		return exitNo
	}
	return nil
}

// examine takes bad settings for a finding, and only a wrong choice of cluster for an error.
func examine(ctx context.Context, in *invocation) (doctor.Findings, error) {
	cluster, err := in.chosenCluster()
	if err != nil {
		if cfg, bad := in.processSettings(); bad == nil && (in.file != nil || cfg.ClustersFile == "") {
			return nil, err
		}
		return doctor.Findings{{Grade: doctor.Fail, Subject: "settings", Text: err.Error()}}, nil
	}
	findings := doctor.Examine(ctx, cluster.Environ)
	findings = append(findings, doctor.ExamineWiring(ctx, cluster.Environ, func() (wiring.Cluster, error) { return describeCluster(ctx, in) })...)
	for i := range findings {
		findings[i].Text = in.inKeys(findings[i].Text)
	}
	if in.file != nil {
		for _, warning := range in.file.Warnings {
			findings = append(findings, doctor.Finding{Grade: doctor.Warn, Subject: "clusters file", Text: warning})
		}
	}
	return findings, nil
}
