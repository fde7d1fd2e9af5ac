package security

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
	"github.com/twmb/franz-go/pkg/sasl"

	"rollcall/detector"
	"rollcall/internal/connect/security/kerberos"
	"rollcall/internal/wire"
)

const (
	codeUnsupportedSASLMechanism = 33
	codeIllegalSASLState         = 34

	// maxSASLRounds is twice what any of our mechanisms takes.
	maxSASLRounds = 4
)

func (a *attempt) logIn(ctx context.Context) error {
	if a.profile.sasl == nil {
		return a.checkOpen(ctx)
	}
	mechanism := a.profile.recipe.mechanism
	answer, err := a.propose(ctx, mechanism)
	switch {
	case errors.Is(err, wire.ErrUnsupported), err == nil && answer.ErrorCode == codeIllegalSASLState:
		return a.fail(detector.CauseSASL, err, "%s does not use SASL: connect to the port of a SASL listener, or remove the SASL settings", a.address)
	case err != nil:
		return err
	case answer.ErrorCode == codeUnsupportedSASLMechanism:
		return a.fail(detector.CauseSASL, nil, "%s does not offer the SASL mechanism %s, only %s", a.address, mechanism, a.adviseMechanism(answer.SupportedMechanisms))
	case answer.ErrorCode != 0:
		return fmt.Errorf("%w: SaslHandshake gave error code %d", wire.ErrProtocol, answer.ErrorCode)
	}
	a.session.Mechanism, a.session.Identity = mechanism, a.profile.who()
	return a.authenticate(ctx)
}

func (a *attempt) propose(ctx context.Context, m Mechanism) (*kmsg.SASLHandshakeResponse, error) {
	return (&kmsg.SASLHandshakeRequest{Mechanism: string(m)}).RequestWith(ctx, requestor{a.kafka})
}

type requestor struct{ *wire.Conn }

func (r requestor) Request(ctx context.Context, req kmsg.Request) (kmsg.Response, error) {
	return r.Do(ctx, req)
}

func (a *attempt) authenticate(ctx context.Context) error {
	began := time.Now()
	conversation, message, err := a.profile.sasl.Authenticate(ctx, a.address)
	if a.waited += time.Since(began); err != nil {
		return a.noCredentials(err)
	}
	if ticket, ok := conversation.(*kerberos.Conversation); ok {
		a.session.Identity = "principal " + ticket.Principal()
	}
	for range maxSASLRounds {
		sent := time.Now()
		answer, err := (&kmsg.SASLAuthenticateRequest{SASLAuthBytes: message}).RequestWith(ctx, requestor{a.kafka})
		if err != nil {
			return err
		}
		if answer.ErrorCode != 0 {
			return a.refusal(answer, conversation)
		}
		var done bool
		if done, message, err = conversation.Challenge(answer.SASLAuthBytes); err != nil {
			return a.fail(detector.CauseSASL, err, "%s failed its side of %s (%s): check that it is the broker you mean",
				a.address, a.session.Mechanism, a.profile.quote(err.Error()))
		}
		if done {
			a.session.limit(sent, answer.SessionLifetimeMillis)
			return nil
		}
	}
	return fmt.Errorf("%w: SASL does not end", wire.ErrProtocol)
}

func (s *Session) limit(start time.Time, lifetimeMillis int64) {
	const longest = 365 * 24 * time.Hour // a broker may name a lifetime that overflows a Duration
	if lifetimeMillis > 0 {
		s.Lifetime = time.Duration(min(lifetimeMillis, longest.Milliseconds())) * time.Millisecond
		s.Expires = start.Add(s.Lifetime)
	}
}

// checkOpen proves that a listener needs no SASL. One that does answers
// ApiVersions, and closes the connection without a word at the next request.
func (a *attempt) checkOpen(ctx context.Context) error {
	_, err := a.kafka.Do(ctx, &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{}})
	if !hungUp(err) {
		return err
	}
	second := a.another(nil)
	defer second.close()
	if second.open(ctx) != nil {
		return err
	}
	answer, askErr := second.propose(ctx, "")
	if askErr != nil || answer.ErrorCode != codeUnsupportedSASLMechanism {
		return err
	}
	return a.fail(detector.CauseSASL, err, "%s requires SASL, and offers %s", a.address, a.adviseMechanism(answer.SupportedMechanisms))
}

func (a *attempt) adviseMechanism(offered []string) string {
	list := a.profile.quote(strings.Join(offered, ", "))
	switch ours := a.profile.recipe.mechanism; {
	case slices.Contains(offered, string(AWSMSKIAM)) && ours.takesPassword():
		return list + ": this is MSK's IAM port; SCRAM is on 9096 (9196 if public), or set ROLLCALL_SASL_MECHANISM=AWS_MSK_IAM"
	case slices.Contains(offered, string(AWSMSKIAM)):
		return list + ": this is MSK's IAM port; set ROLLCALL_SASL_MECHANISM=AWS_MSK_IAM"
	case ours == AWSMSKIAM:
		return list + ": MSK's IAM port is 9098 (9198 if public); use that, or change ROLLCALL_SASL_MECHANISM"
	case slices.Equal(offered, []string{"GSSAPI"}):
		return list + ": that is Kerberos; set ROLLCALL_KERBEROS_KEYTAB_FILE, or run kinit and set ROLLCALL_SASL_MECHANISM=GSSAPI"
	default:
		return list + ": set ROLLCALL_SASL_MECHANISM, and its credentials, to match"
	}
}

func (a *attempt) noCredentials(err error) error {
	failure := a.fail(detector.CauseSASL, err, "cannot log in to %s with %s: %s", a.address, a.session.Mechanism, a.profile.quote(err.Error()))
	_, unknownToKDC := errors.AsType[kerberos.UnknownServiceError](err)
	failure.Own = !unknownToKDC
	return failure
}

func (a *attempt) refusal(answer *kmsg.SASLAuthenticateResponse, conversation sasl.Session) error {
	said := fmt.Sprintf("error code %d", answer.ErrorCode)
	if answer.ErrorMessage != nil {
		said = a.profile.quote(*answer.ErrorMessage)
	}
	fix := "check the user name and password"
	ticket, isKerberos := conversation.(*kerberos.Conversation)
	switch m := a.session.Mechanism; {
	case isKerberos:
		ticket.Refused()
		fix = "the ticket is for " + ticket.Service() + "; check that this is the broker's principal (the service name is sasl.kerberos.service.name), " +
			"that the broker's keytab is current, and the broker's clock"
	case m == AWSMSKIAM && strings.Contains(said, "Too many connects"):
		a.dialer.limiter(a.address).Pause(iamBackoff)
		fix = "other clients have used up the broker's IAM connection rate; rollcall slows down and tries again"
	case m == AWSMSKIAM && strings.Contains(said, "Session too short"):
		fix = "the AWS credentials are about to expire; renew them at their source"
	case m == AWSMSKIAM && regionIn(a.address) == "":
		fix = "allow it kafka-cluster:Connect on the cluster, and name the cluster's region in ROLLCALL_MSK_CLUSTER_ARN or AWS_REGION"
	case m == AWSMSKIAM:
		fix = "allow it kafka-cluster:Connect on the cluster"
	case m == OAuthBearer:
		fix = "check that it has not expired, and that its issuer and audience are the ones that the broker expects"
	case m != Plain:
		fix += ", and that the user has a " + string(m) + " credential"
	}
	return a.fail(detector.CauseSASL, nil, "%s refused SASL %s authentication for %s (%s): %s", a.address, a.session.Mechanism, a.session.Identity, said, fix)
}
