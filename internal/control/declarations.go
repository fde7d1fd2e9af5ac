package control

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"rollcall/detector"
	"rollcall/internal/report"
)

// An entry is a declaration, and the cluster that it was made for: broker 2 of another is another broker.
type entry struct {
	detector.Declaration
	// ClusterID is empty if no cluster had answered.
	ClusterID string `json:"cluster_id,omitempty"`
}

// entries are never modified: recordings and assessments share their parts.
type entries []entry

func (list entries) without(drop func(entry) bool) entries {
	return slices.DeleteFunc(slices.Clone(list), drop)
}

func (list entries) index(id string) int {
	return slices.IndexFunc(list, func(e entry) bool { return e.ID == id })
}

func (list entries) ofKind(kind detector.DeclarationKind) entries {
	return list.without(func(e entry) bool { return e.Kind != kind })
}

func (list entries) unexpired(now time.Time) entries {
	return list.without(func(e entry) bool { return !now.Before(e.End) })
}

// concerning takes an empty id for any cluster. Suppression stays off whichever answers.
func (list entries) concerning(clusterID string) (found []detector.Declaration) {
	for _, e := range list {
		if e.Kind == detector.SuppressOff || e.ClusterID == "" || clusterID == "" || e.ClusterID == clusterID {
			found = append(found, e.Declaration)
		}
	}
	return found
}

// A change is one request's work on the entries that are in force.
type change func(entries, *Answer) (entries, error)

// declare keeps the start of what it replaces, so that a repeat is still one declaration in a timeline.
func declare(e entry) change {
	return func(list entries, answer *Answer) (entries, error) {
		list = slices.Clone(list)
		switch i := list.index(e.ID); {
		case i >= 0:
			answer.Replaced, e.Start = new(list[i].Declaration), list[i].Start
			list[i] = e
		case e.Kind == detector.DeclaredMaintenance && len(list.ofKind(e.Kind)) >= MaxDeclarations:
			return nil, refuse(http.StatusConflict, "%d declarations of maintenance are in force, which is the limit: end some", MaxDeclarations)
		default:
			list = append(list, e)
		}
		answer.Declared = &e.Declaration
		return list, nil
	}
}

// end is content to find nothing, so that it can be repeated.
func end(s Selection) change {
	return func(list entries, answer *Answer) (kept entries, _ error) {
		if all := list.ofKind(detector.DeclaredMaintenance); s.IsEmpty() && len(all) > 1 {
			return nil, refuse(http.StatusConflict, "%d declarations of maintenance are in force: name an id, brokers or a rack", len(all))
		} else if s.IsEmpty() && len(all) == 1 {
			s.ID = all[0].ID
		}
		for _, e := range list {
			ended := e.Declaration
			ended.Brokers, e.Brokers = split(e.Brokers, s.Brokers)
			switch {
			case e.ID == s.ID, s.Rack != "" && e.Rack == s.Rack:
				ended.Brokers = e.Brokers
			case len(ended.Brokers) == 0:
				kept = append(kept, e)
				continue
			case len(e.Brokers) > 0:
				kept = append(kept, e)
			}
			answer.Ended = append(answer.Ended, ended)
		}
		return kept, nil
	}
}

func split(ids, named []detector.BrokerID) (among, others []detector.BrokerID) {
	for _, id := range ids {
		if slices.Contains(named, id) {
			among = append(among, id)
		} else {
			others = append(others, id)
		}
	}
	return among, others
}

// checkKnown finds a slip of the finger. It needs a view of the cluster.
func checkKnown(s Subject, a *detector.Assessment) error {
	var ids []detector.BrokerID
	var racks []string
	for _, b := range a.Brokers {
		if ids = append(ids, b.ID); b.Rack != "" && !slices.Contains(racks, b.Rack) {
			racks = append(racks, b.Rack)
		}
	}
	slices.Sort(racks)
	switch _, unknown := split(s.Brokers, ids); {
	case len(unknown) > 0 && slices.Contains(a.Cluster.Voters, unknown[0]):
		return refuse(http.StatusUnprocessableEntity, "node %d is a controller, and maintenance is declared for brokers: one voter's absence does not page", unknown[0])
	case len(unknown) > 0:
		return refuse(http.StatusUnprocessableEntity, "the cluster has no broker %d: it has %s", unknown[0], report.Brokers(ids))
	case s.Rack != "" && !slices.Contains(racks, s.Rack) && len(neverListed(a)) > 0:
		return refuse(http.StatusUnprocessableEntity, "no broker is known to be in rack %q, but this daemon has never seen %s, and cannot know the rack: name brokers by id",
			s.Rack, report.Brokers(neverListed(a)))
	case s.Rack != "" && len(racks) == 0:
		return refuse(http.StatusUnprocessableEntity, "no broker is known to have a rack: name the brokers")
	case s.Rack != "" && !slices.Contains(racks, s.Rack):
		return refuse(http.StatusUnprocessableEntity, "no broker is known to be in rack %q: the racks are %s", s.Rack, strings.Join(racks, ", "))
	}
	return nil
}

// neverListed are the brokers that were away when the daemon first looked.
func neverListed(a *detector.Assessment) (ids []detector.BrokerID) {
	for _, b := range a.Brokers {
		if b.Host == "" {
			ids = append(ids, b.ID)
		}
	}
	return ids
}

// checkMissed refuses an end that found nothing, where its sender must have meant something that is in force.
func (list entries) checkMissed(s Subject, a *detector.Assessment) error {
	if a.Cluster == nil {
		return nil
	}
	for _, e := range list {
		for _, b := range a.Brokers {
			switch {
			case b.Rack == "":
			case b.Rack == e.Rack && slices.Contains(s.Brokers, b.ID):
				return refuse(http.StatusConflict, "maintenance was declared for all of rack %q, not for broker %d: end it by that rack, or by its id, %s", e.Rack, b.ID, e.ID)
			case b.Rack == s.Rack && slices.Contains(e.Brokers, b.ID):
				return refuse(http.StatusConflict, "maintenance was declared for broker %d, not for its rack: end it by that broker, or by its id, %s", b.ID, e.ID)
			}
		}
	}
	return checkKnown(s, a)
}
