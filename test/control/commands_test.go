package control_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"

	"rollcall/internal/sim"
	"rollcall/internal/testkit/certtest"
	. "rollcall/internal/testkit/rollcalltest"
	"rollcall/internal/testkit/testtool"
	"rollcall/internal/web"
)

func TestTwoInstancesOfWhichOneDies(t *testing.T) {
	t.Parallel()
	_, brokers := simulate(t, sim.Spec{})
	s := newSite(t, brokers, nil)
	s.run(t, "maintenance start --broker 9 --for 6h", 2, "no broker 9")
	s.run(t, "maintenance start --broker 2 --for 6h --reason disk", 0, "m-038966de", "HEALTHY")
	s.wantNow(t, declared("2", "disk"))

	s.b.Kill(t)
	const rack = "maintenance start --rack az-c --for 1h --reason power"
	s.run(t, rack, 1, "reached 1 of 2 daemons, and not http://"+s.b.Addr)
	s.run(t, "status", 1, "maintenance of rack az-c (broker 3) for another")
	s.b.Start(t)
	s.run(t, "maintenance list", 0, "this instance lacks")
	s.run(t, rack, 0, "It replaces")
	s.wantNow(t, declared("2", "disk"), declared("3", "power"))

	s.run(t, "maintenance end", 2, "say which to end")
	s.run(t, "maintenance end m-038966de", 0, "Ended: maintenance of broker 2")
	s.run(t, "maintenance end", 0, "Ended: maintenance of rack az-c")
	s.wantNow(t, Not(Metric("rollcall_maintenance_end_timestamp_seconds").Present()))

	s.run(t, "suppress off --for 1h --daemon "+s.a.Addr, 0, "whatever other instances say")
	wantNow(t, s.a, switchedOff())
	var status web.Status
	testtool.Must(t, json.Unmarshal([]byte(s.run(t, "status --json --daemon "+s.a.Addr, 0).Stdout), &status))
	if len(status.Declarations) != 1 || !status.Veto {
		t.Error("the JSON lacks the order")
	}
	s.run(t, "suppress on", 0, "Ended: suppression off", "Nothing to end")
	s.wantNow(t, Not(Vetoing()))
	if strings.Contains(s.a.Log()+s.b.Log(), token) {
		t.Error("the token was logged")
	}
}

// serveUnscraped is for a daemon that the harness cannot scrape.
func serveUnscraped(t *testing.T, settings Settings) (addr string) {
	addr = testtool.Addr(t)
	settings["ROLLCALL_LISTEN"] = addr
	testtool.NewProcess(t, "rollcall", 40).Start(t, Command(t, settings, "serve"))
	testtool.Await(t, patience, "the daemon", func() error {
		if result := Run(t, settings, "healthcheck"); result.ExitCode != 0 {
			return errors.New(result.String())
		}
		return nil
	})
	return addr
}

func TestBehindHTTPSAndAPassword(t *testing.T) {
	t.Parallel()
	_, brokers := simulate(t, sim.Spec{})
	ca := certtest.NewCA(t, "ca")
	server := ca.Broker(t)
	hash, err := bcrypt.GenerateFromPassword([]byte("pw"), bcrypt.MinCost)
	testtool.Must(t, err)
	addr := serveUnscraped(t, Settings{
		"ROLLCALL_BROKERS": brokers, "ROLLCALL_ADMIN_TOKEN_FILE": certtest.File(t, token+"\n"),
		"ROLLCALL_WEB_CONFIG_FILE": certtest.File(t, fmt.Sprintf("tls_server_config: {cert_file: %q, key_file: %q}\nbasic_auth_users: {oncall: %q}\n",
			certtest.File(t, server.CertPEM()), certtest.File(t, server.KeyPEM()), hash)),
	})
	caFile := certtest.File(t, ca.CertPEM())
	trust := fmt.Sprintf("tls_config: {ca_file: %q}\n", caFile)
	operator, off := Settings{"ROLLCALL_ADMIN_TOKEN": token}, "suppress off --for 1m --daemon "

	run(t, operator, off+addr, 2, "begin its URL with https://")
	run(t, operator, off+"https://"+addr, 2, "cannot trust it")
	operator["ROLLCALL_DAEMONS_HTTP_CONFIG_FILE"] = certtest.File(t, trust)
	run(t, operator, off+"https://"+addr, 2, "wants a user and password")
	run(t, operator, off+"https://oncall:pw@"+addr, 0, "Declared suppression off", "will not survive a restart")
	on := "suppress on --daemon https://" + addr + " --http-config " + certtest.File(t, trust+"basic_auth: {username: oncall, password: pw}\n")
	run(t, Settings{"ROLLCALL_ADMIN_TOKEN": "guess"}, on, 2, "wrong token")
	run(t, operator, on, 0, "Ended: suppression off")
}

func TestFleetDaemon(t *testing.T) {
	t.Parallel()
	_, orders := simulate(t, sim.Spec{ClusterID: "a"})
	_, billing := simulate(t, sim.Spec{ClusterID: "b"})
	addr := serveUnscraped(t, Settings{
		"ROLLCALL_ADMIN_TOKEN": token, "ROLLCALL_STATE_DIR": t.TempDir(),
		"ROLLCALL_CLUSTERS_FILE": certtest.File(t, fmt.Sprintf("clusters:\n- {name: orders, brokers: %q}\n- {name: billing, brokers: %q}\n", orders, billing)),
	})
	operator, start := Settings{"ROLLCALL_DAEMONS": addr, "ROLLCALL_ADMIN_TOKEN": token}, "maintenance start --broker 2 --for 1h"

	run(t, operator, start, 2, "name a cluster with --cluster", "billing")
	run(t, operator, start+" --cluster order", 2, `did you mean "orders"`)
	run(t, operator, start+" --cluster billing", 0, "billing: ")
	run(t, operator, "maintenance end --cluster orders", 0, "Nothing to end")
	if all := run(t, operator, "status --all", 0, "orders: ", "billing: "); strings.Count(all.Stdout, "Declared: ") != 1 {
		t.Error("want one cluster's declaration at that cluster alone")
	}
}
