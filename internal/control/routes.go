package control

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"rollcall/detector"
	"rollcall/internal/report"
)

// roundPatience is how long an answer waits for a round that knows of its change.
const roundPatience = 4 * time.Second

// Register adds the routes. Without a token, those that would change something only say that they are off.
func (s *Store) Register(mux *http.ServeMux) {
	mux.HandleFunc("GET "+DeclarationsPath, func(w http.ResponseWriter, _ *http.Request) { report.Reply(w, http.StatusOK, s.inForce()) })
	mux.Handle("POST "+MaintenancePath, s.route(s.declaring(detector.DeclaredMaintenance)))
	mux.Handle("DELETE "+MaintenancePath, s.route(endMaintenance))
	mux.Handle("POST "+SuppressOffPath, s.route(s.declaring(detector.SuppressOff)))
	mux.Handle("DELETE "+SuppressOffPath, s.route(endSuppressOff))
}

// A reader works out the change that a request asks for, given the latest assessment.
type reader func(*http.Request, *detector.Assessment) (change, error)

func (s *Store) route(read reader) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		// The query and the body stay out of the log: a token may have been put there.
		fields := s.options.Logger.With().Str("route", r.Pattern).Str("remote", r.RemoteAddr)
		if user, password, ok := r.BasicAuth(); ok && password != "" && r.Header.Get(TokenHeader) != "" {
			fields = fields.Str("user", fmt.Sprintf("%.100s", user))
		}
		log := fields.Logger()
		r.Body = http.MaxBytesReader(w, r.Body, maxBody)

		answer, err := s.serve(r, read, log)
		if err == nil {
			report.Reply(w, http.StatusOK, answer)
			return
		}
		refusal, ok := errors.AsType[*RefusalError](err)
		if !ok {
			refusal = &RefusalError{err.Error(), http.StatusBadRequest}
		}
		log.Warn().Int("status", refusal.status).Str("cause", refusal.Message).Msg("command refused")
		if refusal.status == http.StatusUnauthorized {
			w.Header().Set("WWW-Authenticate", "Bearer")
		}
		report.Reply(w, refusal.status, refusal)
	}
}

func (s *Store) serve(r *http.Request, read reader, log zerolog.Logger) (*Answer, error) {
	if err := s.admit(r); err != nil {
		return nil, err
	}
	rounds := s.monitor.Follow()
	round, err := rounds.Next(r.Context())
	if err != nil {
		return nil, refuse(http.StatusServiceUnavailable, "rollcall is stopping")
	}
	c, err := read(r, round.Assessment)
	if err != nil {
		return nil, err
	}
	answer := &Answer{KafkaCluster: s.options.KafkaCluster}
	if err := s.apply(c, answer); err != nil {
		return nil, err
	}
	logChange(log, answer)

	// A sender that has hung up must not keep its change off the disk.
	err = s.awaitSaved(context.WithoutCancel(r.Context()))
	if answer.Saved = err == nil; err != nil && (answer.Declared != nil || s.path != "") {
		answer.Warnings = append(answer.Warnings, "This will not survive a restart of the daemon: "+err.Error()+".")
	}
	ctx, cancel := context.WithTimeout(r.Context(), roundPatience)
	defer cancel()
	for !s.knewOfChanges(round.Assessment) {
		if round, err = rounds.Next(ctx); err != nil {
			answer.Warnings = append(answer.Warnings, "No round has ended since, so this has yet to take effect.")
			return answer, nil
		}
	}
	answer.Status, answer.Raised = round.Assessment, report.RaisedBy(s.options.Alerts())
	return answer, nil
}

func (s *Store) admit(r *http.Request) error {
	if !s.options.On() {
		return refuse(http.StatusForbidden, "this daemon takes no commands: start it with ROLLCALL_ADMIN_TOKEN or ROLLCALL_ADMIN_TOKEN_FILE")
	}
	if http.NewCrossOriginProtection().Check(r) != nil {
		return refuse(http.StatusForbidden, "a browser may not send commands from another origin")
	}
	given := r.Header.Get(TokenHeader)
	if scheme, credentials, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		given = cmp.Or(given, strings.TrimSpace(credentials))
	}
	if given == "" {
		return refuse(http.StatusUnauthorized, "no token: send it as \"Authorization: Bearer TOKEN\", or in %s", TokenHeader)
	}
	token, err := s.options.ReadToken()
	if err != nil {
		return refuse(http.StatusServiceUnavailable, "the daemon has lost its own token: %v", err)
	}
	// Digests are of one length, so not even the token's length shows in the time taken.
	if want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(given)); subtle.ConstantTimeCompare(want[:], got[:]) != 1 {
		return refuse(http.StatusUnauthorized, "wrong token: ROLLCALL_ADMIN_TOKEN must be the same as the daemon's")
	}
	return nil
}

func logChange(log zerolog.Logger, answer *Answer) {
	if answer.Declared != nil {
		describe(log.Info(), *answer.Declared).Bool("replaces", answer.Replaced != nil).Msg("declaration made")
	} else if len(answer.Ended) == 0 {
		log.Info().Msg("command found no declaration to end")
	}
	for _, d := range answer.Ended {
		describe(log.Info(), d).Msg("declaration ended")
	}
}

func (s *Store) declaring(kind detector.DeclarationKind) reader {
	return func(r *http.Request, a *detector.Assessment) (change, error) {
		request, err := readRequest(r)
		if err != nil {
			return nil, err
		}
		if err := request.Validate(kind); err != nil {
			return nil, err
		}
		if a.Cluster != nil {
			if err := checkKnown(request.Subject, a); err != nil {
				return nil, err
			}
		}
		return func(list entries, answer *Answer) (entries, error) {
			if a.Cluster == nil && kind == detector.DeclaredMaintenance {
				answer.Warnings = append(answer.Warnings, fmt.Sprintf("The daemon cannot see the cluster, so it could not look for %v.", request.Subject))
			} else if ids := neverListed(a); len(ids) > 0 && request.Rack != "" {
				answer.Warnings = append(answer.Warnings, fmt.Sprintf("This leaves out %s, whose rack the daemon has never seen. An id would find it.", report.Brokers(ids)))
			}
			return declare(entry{request.declaration(kind, time.Now()), a.ClusterID})(list, answer)
		}, nil
	}
}

// readRequest refuses what it does not know: "broker" for "brokers" must not pass in silence.
func readRequest(r *http.Request) (request Request, _ error) {
	body, err := io.ReadAll(r.Body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		return request, refuse(http.StatusRequestEntityTooLarge, "the body is larger than %d KiB", maxBody>>10)
	}
	decoder := json.NewDecoder(bytes.NewReader(body))
	decoder.DisallowUnknownFields()
	if err = cmp.Or(err, decoder.Decode(&request)); err == nil && !json.Valid(body) {
		err = errors.New("there is more after it")
	}
	if err != nil || r.URL.RawQuery != "" {
		return request, fmt.Errorf("send one JSON object with brokers or rack, for_seconds and reason: %.100s",
			cmp.Or(err, errors.New("the URL takes no parameters")).Error())
	}
	return request, nil
}

func endMaintenance(r *http.Request, a *detector.Assessment) (change, error) {
	selection, err := readSelection(r)
	return func(list entries, answer *Answer) (entries, error) {
		kept, err := end(selection)(list, answer)
		if err == nil && len(answer.Ended) == 0 {
			err = list.checkMissed(selection.Subject, a)
		}
		return kept, err
	}, err
}

// readSelection is strict, since a selection that is misread as empty ends whatever is in force.
func readSelection(r *http.Request) (s Selection, _ error) {
	errUsage := errors.New("the parameters are one id, one rack or any number of broker, none of them empty, and there is no body")
	query, err := url.ParseQuery(r.URL.RawQuery)
	if err != nil || r.ContentLength != 0 {
		return s, errUsage
	}
	for name, values := range query {
		for _, value := range values {
			id, err := strconv.ParseUint(value, 10, 31)
			switch single := len(values) == 1 && value != ""; {
			case name == "broker" && err == nil:
				s.Brokers = append(s.Brokers, detector.BrokerID(id))
			case name == "rack" && single:
				s.Rack = value
			case name == "id" && single:
				s.ID = value
			default:
				return s, errUsage
			}
		}
	}
	return s, s.Validate()
}

func endSuppressOff(r *http.Request, _ *detector.Assessment) (change, error) {
	if r.URL.RawQuery != "" {
		return nil, errors.New("the URL takes no parameters")
	}
	return end(Selection{ID: suppressOffID}), nil
}

// Query is a selection as the route takes it.
func (s Selection) Query() url.Values {
	query := url.Values{}
	for _, id := range s.Brokers {
		query.Add("broker", strconv.Itoa(int(id)))
	}
	if s.Rack != "" {
		query.Set("rack", s.Rack)
	}
	if s.ID != "" {
		query.Set("id", s.ID)
	}
	return query
}
