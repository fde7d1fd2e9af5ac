package kerberos

import (
	"errors"
	"fmt"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

// An UnknownServiceError is one broker's trouble, and that of all its clients.
type UnknownServiceError struct{ service principal }

func (e UnknownServiceError) Error() string {
	if realm := e.service.grants(); realm != "" {
		return fmt.Sprintf("the realm %s has no trust with the broker's, %s: check [domain_realm] in krb5.conf", e.service.realm, realm)
	}
	return fmt.Sprintf("the KDC does not know the service %v: check the service name (sasl.kerberos.service.name), and that the host is the one in the broker's principal", e.service)
}

// A wrongKeyError counts towards locking the account.
type wrongKeyError struct{ error }

func wrongKey(client principal) error {
	return wrongKeyError{fmt.Errorf("the keytab's key for %v is not the KDC's: the key has been changed, so export the keytab again", client)}
}

// A revokedError says that the ticket-granting ticket is of no more use.
type revokedError struct{ error }

func clockSkew(kdc time.Time) error {
	skew, side := time.Since(kdc), "ahead of"
	if skew < 0 {
		side = "behind"
	}
	return fmt.Errorf("clock skew: this machine's clock is about %.0f min %s the KDC's: set both by NTP", skew.Abs().Minutes(), side)
}

// explain words a KDC's refusal, and leaves other errors as they are.
func explain(err error, client, service principal) error {
	refusal, ok := errors.AsType[messages.KRBError](err)
	if !ok {
		return err
	}
	switch refusal.ErrorCode {
	case errorcode.KDC_ERR_C_PRINCIPAL_UNKNOWN, errorcode.KDC_ERR_WRONG_REALM:
		return fmt.Errorf("the KDC does not know the principal %v: check its name and realm", client)
	case errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN:
		return UnknownServiceError{service}
	case errorcode.KDC_ERR_PREAUTH_FAILED:
		return wrongKey(client)
	case errorcode.KRB_AP_ERR_SKEW, errorcode.KRB_AP_ERR_TKT_NYV, errorcode.KDC_ERR_NEVER_VALID:
		return clockSkew(refusal.STime)
	case errorcode.KDC_ERR_CLIENT_REVOKED, errorcode.KDC_ERR_NAME_EXP, errorcode.KDC_ERR_KEY_EXPIRED:
		return fmt.Errorf("the principal %v is locked or has expired, or its key has: ask the KDC's administrator", client)
	case errorcode.KDC_ERR_ETYPE_NOSUPP:
		return fmt.Errorf("%v and %v have no encryption type in common with rollcall: give both AES keys", client, service)
	}
	return revokedError{fmt.Errorf("the KDC refused %v a ticket for %v: %s", client, service, errorcode.Lookup(refusal.ErrorCode))}
}
