package page_test

import (
	"net/http"
	"os"
	"path/filepath"
	"time"

	"github.com/rs/zerolog"

	"rollcall/internal/connect/msk"
	"rollcall/internal/monitor"
	"rollcall/internal/sim"
	"rollcall/internal/sim/mskmock"
	"rollcall/internal/testkit/testtool"
)

// stories happen to a simulated cluster that a whole daemon watches.
var stories = map[string]func(*rig){
	"a roll in reverse, then a crash": func(r *rig) {
		r.start()
		r.play(20*time.Second, (*sim.Cluster).Stop, 3)
		r.see("/", has("#answer-brokers .value", "Broker 3 away"), has("#answer-brokers", "0 of 3 restarted"), has("#broker-1 a", "no"))
		r.see(r.link("#broker-1", "?broker="), has(".live h1", "No"), has("#restart", "Broker 3 (az-c) is away.", "acks=all writes to topic orders stop"))
		r.play(40*time.Second, (*sim.Cluster).Start, 3)
		r.play(20*time.Second, (*sim.Cluster).Stop, 2)
		r.see("/", has("#answer-brokers .value", "Broker 2 away"), has("#answer-brokers", "1 of 3 restarted"))
		r.play(5*time.Minute, (*sim.Cluster).Start, 2)

		crash := time.Now()
		r.play(30*time.Second, (*sim.Cluster).Kill, 1)
		r.wantReport(crash, "crash on prod", "**Earlier activity:**")
		r.play(40*time.Second, (*sim.Cluster).Stop, 2)
		r.see("/", has("#answer-pager .value", "Now"), has("#action", "Start the brokers"), lacks("main", "pages at"))
		r.Do(func(c *sim.Cluster) { c.Start(2) })
		r.play(90*time.Second, (*sim.Cluster).Start, 1)
		r.see("/", has(".live h1", "Healthy"), has("#history tbody", "Incident", "under min ISR", "brokers 1, 2, 3"), lacks("#history tbody", "so far"))
		r.wantReport(crash, "incident on prod", "**Became an incident:**")
		r.see(r.link("#history", "?event="), has("#timeline h1", "Incident on prod"), has("#began", crash.Format("15:04")))
	},
	"the path to a broker is cut": func(r *rig) {
		r.start()
		cut := time.Now()
		r.play(10*time.Second, (*sim.Cluster).CutPath, 2)
		r.see("/", lacks(".live h1", "Healthy"), has("#answer-brokers .value", "Broker 2 silent"))
		time.Sleep(55 * time.Second)
		r.play(time.Minute, (*sim.Cluster).RestorePath, 2)
		r.see("/", has("#history tbody", "broker 2", "a broker silent for 1m 0"), has("#timeline .in-silent text", "silent"))
		r.wantReport(cut, "broker 2 `silent`")
	},
	"every broker is killed": func(r *rig) {
		r.start()
		killed := time.Now()
		r.play(6*time.Second, (*sim.Cluster).Kill, 1, 2, 3)
		r.see("/", has("#headline.unknown h1", "No broker answers"), lacks("main", "up and in sync", "Safe\n"), has("#answer-brokers", "0 of 3 up"))
		time.Sleep(54 * time.Second)
		r.see("/", has("#answer-writes .value", "Unknown"), has("#answer-pager .value", "In "))
		time.Sleep(90 * time.Second)
		r.see("/", has("#answer-pager", "Now", "RollcallBlind"))
		r.play(2*time.Minute, (*sim.Cluster).Start, 1, 2, 3)
		r.see("/", has("#history tbody", "brokers 1, 2, 3"), has("#history tbody", "Blind spell", "not known: blind for 2m"))
		r.wantReport(killed, "blind spell on prod", "could not see the cluster for 2m")
	},
	"no topic is visible": func(r *rig) {
		r.start()
		r.Do(func(c *sim.Cluster) { c.SetHidden("orders", true) })
		time.Sleep(40 * time.Second)
		r.see("/", has("#answer-writes .value", "Unknown"), has("#answer-pager .value", "In 1m"), lacks("#figures", "Offline"))
		time.Sleep(2 * time.Minute)
		r.see("/", has("#answer-pager .value", "Now"))
	},
	"a restart takes a fragile topic down": func(r *rig) {
		r.Do(func(c *sim.Cluster) { c.CreateTopic(sim.Topic{Name: "lonely", MinISR: 1, Assignment: [][]int32{{2}}}) })
		r.start()
		time.Sleep(time.Minute)
		r.play(30*time.Second, (*sim.Cluster).Stop, 2)
		r.see("/", has("#answer-pager", "Now", "KafkaFragileTopicDown"), has("#harm", "lonely"), lacks("main", "pages at"))
	},
	"the quorum is lost": func(r *rig) {
		r.start()
		r.play(20*time.Second, (*sim.Cluster).StopController, 1003)
		r.see("/", has("#quorum dd", "1003"), lacks("#headline", "Nothing to do"))
		r.play(40*time.Second, (*sim.Cluster).StopController, 1002)
		r.see("/", has(".live h1", "Incident"), has("#quorum dd", "1003"), has("#quorum", "1001, 1002, 1003", "Check the controllers"))
		r.play(40*time.Second, (*sim.Cluster).StartController, 1002, 1003)
		r.see(r.link("#history", "?event="), has("#quorum dd", "1003"), has("#quorum", "Check the controllers"))
		r.wantReport(time.Time{}, "**Quorum voters down:** ", "1003, of voters 1001, 1002, 1003. Check the controllers")
	},
	"MSK patches, and then its API fails": func(r *rig) {
		api := mskmock.New(mskmock.Cluster{})
		api.Begin("SECURITY_PATCHING")
		r.options.Sources = []monitor.Source{msk.NewWatcher(msk.NewAPI(mskmock.ARN, api.Config()), 0, zerolog.Nop())}
		r.start()
		r.play(10*time.Second, (*sim.Cluster).Stop, 1)
		r.play(time.Minute, (*sim.Cluster).Start, 1)
		r.see("/", has("#headline", "MSK is still at work", "security patching operation goes on"), lacks("main", "Nothing to do", "warning"), has("#answer-brokers", "1 of 3 restarted"))
		api.Fail(http.StatusServiceUnavailable)
		time.Sleep(time.Minute)
		r.see("/", has("#warnings", "the MSK API failed", "503"))
	},
	"the state directory cannot be written": func(r *rig) {
		file := filepath.Join(r.TempDir(), "file")
		testtool.Must(r, os.WriteFile(file, nil, 0o600))
		r.options.Config.StateDir = filepath.Join(file, "state")
		r.start()
		r.see("/", has("#warnings", "State directory", "unwritable"), has("#headline", "rollcall needs attention"))
	},
}
