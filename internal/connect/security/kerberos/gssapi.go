package kerberos

import (
	"context"
	"encoding/asn1"
	"encoding/binary"
	"errors"
	"net"
	"slices"

	"github.com/jcmturner/gokrb5/v8/asn1tools"
	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/gssapi"
	"github.com/jcmturner/gokrb5/v8/iana/chksumtype"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"github.com/twmb/franz-go/pkg/sasl"
)

// Name implements sasl.Mechanism.
func (*Client) Name() string { return "GSSAPI" }

// Authenticate implements sasl.Mechanism, with a *Conversation.
func (c *Client) Authenticate(ctx context.Context, address string) (sasl.Session, []byte, error) {
	host, _, _ := net.SplitHostPort(address)
	t, err := c.ticket(ctx, host)
	if err != nil {
		return nil, nil, err
	}
	authenticator, err := types.NewAuthenticator(t.client.realm, t.client.encoded())
	if err != nil {
		return nil, nil, err
	}
	// RFC 4121, section 4.1.1: no channel bindings, and then the flags.
	const bindingsSize = 16
	checksum := append(binary.LittleEndian.AppendUint32(nil, bindingsSize), make([]byte, bindingsSize)...)
	checksum = binary.LittleEndian.AppendUint32(checksum, gssapi.ContextFlagInteg|gssapi.ContextFlagConf)
	authenticator.Cksum = types.Checksum{CksumType: chksumtype.GSSAPI, Checksum: checksum}
	req, err := messages.NewAPReq(t.sealed, t.key, authenticator)
	if err != nil {
		return nil, nil, err
	}
	body, err := req.Marshal()
	mechanism, _ := asn1.Marshal(asn1.ObjectIdentifier(gssapi.OIDKRB5.OID())) // a constant
	const apReq = "\x01\x00"
	conversation := &Conversation{client: c, host: host, ticket: t, sequence: uint64(authenticator.SeqNumber)}
	return conversation, asn1tools.AddASNAppTag(slices.Concat(mechanism, []byte(apReq), body), 0), err
}

// A Conversation is one login at a broker, by RFC 4752.
type Conversation struct {
	client   *Client
	host     string
	ticket   *ticket
	sequence uint64
	answered bool
}

// Principal is who logs in.
func (c *Conversation) Principal() string { return c.ticket.client.String() }

// Service is who the broker is taken to be.
func (c *Conversation) Service() string { return c.ticket.service.String() }

// Refused has the ticket replaced, since the broker may have a new key.
func (c *Conversation) Refused() { c.client.distrust(c.host, c.ticket) }

// Challenge takes the broker's offer of security layers, whose signature proves
// that it could open the ticket, and then its receipt.
func (c *Conversation) Challenge(answer []byte) (done bool, reply []byte, err error) {
	if c.answered {
		return true, nil, nil
	}
	c.answered = true
	var offer gssapi.WrapToken
	if offer.Unmarshal(answer, true) != nil {
		return false, nil, errors.New("its answer is not a GSSAPI token")
	}
	key := c.ticket.key
	if genuine, _ := offer.Verify(key, keyusage.GSSAPI_ACCEPTOR_SEAL); !genuine {
		return false, nil, errors.New("its answer is not signed with the ticket's key")
	}
	etype, err := crypto.GetEtype(key.KeyType)
	if err != nil {
		return false, nil, err
	}
	const noSecurityLayer = "\x01\x00\x00\x00"
	choice := gssapi.WrapToken{EC: uint16(etype.GetHMACBitLength() / 8), SndSeqNum: c.sequence, Payload: []byte(noSecurityLayer)}
	if err := choice.SetCheckSum(key, keyusage.GSSAPI_INITIATOR_SEAL); err != nil {
		return false, nil, err
	}
	reply, err = choice.Marshal()
	return false, reply, err
}
