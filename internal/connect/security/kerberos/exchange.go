package kerberos

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	krbconfig "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/patype"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
)

const (
	// askedLife is a wish, which the KDC cuts to its own limit.
	askedLife = 24 * time.Hour
	// maxSkew is the default of every KDC and broker.
	maxSkew = 5 * time.Minute
	// maxRealms bounds a path of trust between realms.
	maxRealms = 8
)

// aesTypes are the session keys for which gokrb5 can make GSSAPI's tokens.
func aesTypes() []int32 {
	return []int32{etypeID.AES256_CTS_HMAC_SHA1_96, etypeID.AES128_CTS_HMAC_SHA1_96, etypeID.AES256_CTS_HMAC_SHA384_192, etypeID.AES128_CTS_HMAC_SHA256_128}
}

func wishes(etypes []int32, referrals bool) *krbconfig.Config {
	return &krbconfig.Config{LibDefaults: krbconfig.LibDefaults{
		DefaultTktEnctypeIDs: etypes, DefaultTGSEnctypeIDs: etypes, TicketLifetime: askedLife, NoAddresses: true,
		Canonicalize: referrals, KDCDefaultOptions: types.NewKrbFlags(),
	}}
}

// kdcs are those of every realm, as one krb5.conf has them.
type kdcs struct {
	*transport
	config config
}

type request interface{ Marshal() ([]byte, error) }

func (k kdcs) exchange(ctx context.Context, realm string, req request, reply interface{ Unmarshal([]byte) error }) error {
	message, err := req.Marshal()
	if err != nil {
		return err
	}
	if message, err = k.send(ctx, k.config, realm, message); err != nil {
		return err
	}
	if reply.Unmarshal(message) != nil {
		return fmt.Errorf("the KDC of %s does not speak Kerberos: check its address in krb5.conf", realm)
	}
	return nil
}

// logIn gets a ticket-granting ticket for a keytab's keys.
func (k kdcs) logIn(ctx context.Context, own keys) (*ticket, error) {
	etypes := slices.DeleteFunc(append(aesTypes(), etypeID.RC4_HMAC, etypeID.DES3_CBC_SHA1_KD), func(etype int32) bool { return len(own.ofType(etype)) == 0 })
	// The keytab's types come first, for the reply. The others may serve for the session key.
	etypes = append(etypes, slices.DeleteFunc(aesTypes(), func(etype int32) bool { return slices.Contains(etypes, etype) })...)
	realm := own.client.realm
	req, err := messages.NewASReqForTGT(realm, wishes(etypes, false), own.client.encoded())
	if err != nil {
		return nil, err
	}
	var reply messages.ASRep
	err = k.exchange(ctx, realm, &req, &reply)
	if refusal, ok := errors.AsType[messages.KRBError](err); ok && refusal.ErrorCode == errorcode.KDC_ERR_PREAUTH_REQUIRED {
		if req.PAData, err = encryptedTimestamp(own, refusal); err == nil {
			err = k.exchange(ctx, realm, &req, &reply)
		}
	}
	if err != nil {
		return nil, explain(err, own.client, grantor(realm, realm))
	}
	for _, key := range own.ofType(reply.EncPart.EType) {
		if t, err := openReply(reply.KDCRepFields, key, keyusage.AS_REP_ENCPART, req.ReqBody.Nonce); !errors.Is(err, errWrongKey) {
			return t, err
		}
	}
	return nil, wrongKey(own.client)
}

// encryptedTimestamp proves the latest key, of the first type that the KDC names.
func encryptedTimestamp(own keys, demand messages.KRBError) (types.PADataSequence, error) {
	var methods types.PADataSequence
	if err := methods.Unmarshal(demand.EData); err != nil {
		return nil, demand
	}
	var usable []types.EncryptionKey
	for _, method := range methods {
		offers, _ := method.GetETypeInfo2() // which fails for every other method
		for _, offer := range offers {
			usable = append(usable, own.ofType(offer.EType)...)
		}
	}
	if len(usable) == 0 {
		return nil, messages.KRBError{ErrorCode: errorcode.KDC_ERR_ETYPE_NOSUPP}
	}
	now, err := types.GetPAEncTSEncAsnMarshalled()
	if err != nil {
		return nil, err
	}
	encrypted, err := crypto.GetEncryptedData(now, usable[0], keyusage.AS_REQ_PA_ENC_TIMESTAMP, 0)
	if err != nil {
		return nil, err
	}
	value, err := encrypted.Marshal()
	return types.PADataSequence{{PADataType: patype.PA_ENC_TIMESTAMP, PADataValue: value}}, err
}

var errWrongKey = errors.New("the KDC's reply is not for this request")

func openReply(reply messages.KDCRepFields, key types.EncryptionKey, usage uint32, nonce int) (*ticket, error) {
	plain, err := crypto.DecryptEncPart(reply.EncPart, key, usage)
	var part messages.EncKDCRepPart
	if err != nil || part.Unmarshal(plain) != nil || part.Nonce != nonce {
		return nil, errWrongKey
	}
	start := part.StartTime
	if start.IsZero() {
		start = part.AuthTime
	}
	if time.Since(start).Abs() > maxSkew {
		return nil, clockSkew(start)
	}
	return &ticket{
		client:  principal{reply.CName.PrincipalNameString(), reply.CRealm},
		service: principal{part.SName.PrincipalNameString(), part.SRealm},
		sealed:  reply.Ticket, key: part.Key, start: start, end: part.EndTime, renewUntil: part.RenewTill,
	}, nil
}

func (k kdcs) renew(ctx context.Context, tgt *ticket) (*ticket, error) {
	return k.grant(ctx, tgt, tgt.service, true)
}

// ticketFor goes from realm to realm, as each KDC refers it on.
func (k kdcs) ticketFor(ctx context.Context, tgt *ticket, service principal) (*ticket, error) {
	for range maxRealms {
		asked := service
		if here := tgt.service.grants(); here != service.realm {
			asked = grantor(service.realm, here)
		}
		t, err := k.grant(ctx, tgt, asked, false)
		if err != nil || t.service.grants() == "" {
			return t, err
		}
		if tgt = t; asked == service {
			service.realm = t.service.grants()
		}
	}
	return nil, fmt.Errorf("the KDCs refer %s from realm to realm without end: check [domain_realm] in krb5.conf", service.name)
}

func (k kdcs) grant(ctx context.Context, tgt *ticket, service principal, renewal bool) (*ticket, error) {
	// gokrb5 takes the client's realm from the ticket, which is wrong from the third realm on.
	disguised := tgt.sealed
	disguised.Realm = tgt.client.realm
	req, err := messages.NewTGSReq(tgt.client.encoded(), service.realm, wishes(aesTypes(), !renewal), disguised, tgt.key, service.encoded(), renewal)
	if err != nil {
		return nil, err
	}
	var proof messages.APReq
	if err := proof.Unmarshal(req.PAData[0].PADataValue); err != nil {
		return nil, err
	}
	proof.Ticket = tgt.sealed
	if req.PAData[0].PADataValue, err = proof.Marshal(); err != nil {
		return nil, err
	}
	var reply messages.TGSRep
	if err := k.exchange(ctx, service.realm, &req, &reply); err != nil {
		return nil, explain(err, tgt.client, service)
	}
	return openReply(reply.KDCRepFields, tgt.key, keyusage.TGS_REP_ENCPART_SESSION_KEY, req.ReqBody.Nonce)
}
