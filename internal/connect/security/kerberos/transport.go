package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/messages"
)

const (
	// nextKDCAfter is how long one KDC has to itself.
	nextKDCAfter = time.Second
	// maxReply is sixteen times the largest ticket that Active Directory issues.
	maxReply = 1 << 20
)

// A Resolver is the part of *net.Resolver that finds KDCs, and the full names of brokers.
type Resolver interface {
	LookupSRV(ctx context.Context, service, proto, name string) (string, []*net.SRV, error)
	LookupHost(ctx context.Context, host string) ([]string, error)
	LookupAddr(ctx context.Context, address string) ([]string, error)
}

type endpoint struct{ network, address string }

// A transport carries requests to KDCs. gokrb5's own takes no context, believes
// any length that a peer names, and turns a KDC's error code into prose.
type transport struct {
	dial     func(ctx context.Context, network, address string) (net.Conn, error)
	resolver Resolver
	answered map[string]endpoint // the latest, by realm
}

func (t *transport) endpoints(ctx context.Context, c config, realm string) ([]endpoint, error) {
	addresses := c.kdcs(realm)
	if len(addresses) == 0 && !c.isOff("dns_lookup_kdc") {
		for _, network := range []string{"tcp", "udp"} {
			_, records, _ := t.resolver.LookupSRV(ctx, "kerberos", network, realm+".") // without any, the error below says it all
			for _, record := range records {
				addresses = append(addresses, net.JoinHostPort(record.Target, strconv.Itoa(int(record.Port))))
			}
		}
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("no KDC is known for the realm %s: give its host and port as a kdc under [realms] in krb5.conf", realm)
	}
	var all []endpoint
	if last := t.answered[realm]; slices.Contains(addresses, last.address) {
		all = append(all, last)
	}
	for _, network := range []string{"tcp", "udp"} {
		for _, address := range addresses {
			if e := (endpoint{network, address}); !slices.Contains(all, e) {
				all = append(all, e)
			}
		}
	}
	return all, nil
}

// send returns the first reply. A KDC's refusal is a messages.KRBError.
func (t *transport) send(ctx context.Context, c config, realm string, request []byte) ([]byte, error) {
	endpoints, err := t.endpoints(ctx, c, realm)
	if err != nil {
		return nil, err
	}
	type result struct {
		from  endpoint
		reply []byte
		err   error
	}
	var asking sync.WaitGroup
	defer asking.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	results := make(chan result, len(endpoints))
	var first result
	for asked, failed := 0, 0; failed < len(endpoints); {
		var next <-chan time.Time
		if asked < len(endpoints) {
			e := endpoints[asked]
			asking.Go(func() {
				reply, err := t.ask(ctx, e, request)
				results <- result{e, reply, err}
			})
			asked, next = asked+1, time.After(nextKDCAfter)
		}
		select {
		case <-next:
		case r := <-results:
			if refusal, ok := errors.AsType[messages.KRBError](r.err); r.err == nil || ok && !asksForAnother(refusal) {
				t.answered[realm] = r.from
				return r.reply, r.err
			}
			if failed++; r.from == endpoints[0] {
				first = r
			}
		}
	}
	return nil, fmt.Errorf("no KDC of %s answers (%s: %s): check that one is running, and its address in krb5.conf", realm, first.from.address, plainly(first.err))
}

func asksForAnother(refusal messages.KRBError) bool {
	return refusal.ErrorCode == errorcode.KRB_ERR_RESPONSE_TOO_BIG || refusal.ErrorCode == errorcode.KDC_ERR_SVC_UNAVAILABLE
}

// plainly drops the local port, which would make each failure read as a new one.
func plainly(err error) string {
	text := err.Error()
	return strings.TrimSpace(text[strings.LastIndexByte(text, ':')+1:])
}

func (t *transport) ask(ctx context.Context, e endpoint, request []byte) ([]byte, error) {
	conn, err := t.dial(ctx, e.network, e.address)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Now()) })()
	exchange := overTCP
	if e.network == "udp" {
		exchange = overUDP
	}
	reply, err := exchange(conn, request)
	if refusal := (messages.KRBError{}); err == nil && refusal.Unmarshal(reply) == nil {
		return nil, refusal
	}
	return reply, err
}

func overTCP(conn net.Conn, request []byte) ([]byte, error) {
	if _, err := conn.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(request))), request...)); err != nil {
		return nil, err
	}
	var size uint32
	if err := binary.Read(conn, binary.BigEndian, &size); err != nil {
		return nil, err
	}
	if size > maxReply {
		return nil, errors.New("it does not speak Kerberos")
	}
	reply := make([]byte, size)
	_, err := io.ReadFull(conn, reply)
	return reply, err
}

func overUDP(conn net.Conn, request []byte) ([]byte, error) {
	if _, err := conn.Write(request); err != nil {
		return nil, err
	}
	reply := make([]byte, 1<<16)
	size, err := conn.Read(reply)
	return slices.Clone(reply[:size]), err
}
