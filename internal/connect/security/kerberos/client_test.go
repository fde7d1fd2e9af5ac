package kerberos

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
	"weak"

	"github.com/jcmturner/gokrb5/v8/crypto"
	"github.com/jcmturner/gokrb5/v8/iana/errorcode"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/iana/keyusage"
	"github.com/jcmturner/gokrb5/v8/iana/msgtype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/crypto/cryptobyte"

	"rollcall/internal/testkit/certtest"
	"rollcall/internal/testkit/testtool"
)

// These tests are of timing, over hours. test/logins has a real KDC.

const life = time.Hour

var alice = principal{"alice", "R"}

// keyOf serves as every session key too.
func keyOf(secret string) types.EncryptionKey {
	return types.EncryptionKey{KeyType: etypeID.AES128_CTS_HMAC_SHA1_96, KeyValue: []byte(strings.Repeat(secret, 16)[:16])}
}

func keytabOf(t testing.TB, secret string) []byte {
	t.Helper()
	table := keytab.New()
	testtool.Must(t, table.AddEntry(alice.name, alice.realm, "", time.Now(), 1, etypeID.RC4_HMAC))
	table.Entries[0].Key = keyOf(secret)
	data, err := table.Marshal()
	testtool.Must(t, err)
	return data
}

func sealedFor(service principal) messages.Ticket {
	return messages.Ticket{TktVNO: 5, Realm: service.realm, SName: service.encoded(), EncPart: types.EncryptedData{Cipher: []byte{1}}}
}

func cacheOf(t testing.TB, renewable time.Duration) []byte {
	t.Helper()
	b := cryptobyte.NewBuilder([]byte{5, 4, 0, 0})
	data := func(value []byte) { b.AddUint32LengthPrefixed(func(b *cryptobyte.Builder) { b.AddBytes(value) }) }
	for _, p := range []principal{alice, alice, grantor("R", "R")} {
		b.AddUint64(uint64(len(p.encoded().NameString)))
		for _, part := range append([]string{p.realm}, p.encoded().NameString...) {
			data([]byte(part))
		}
	}
	b.AddUint16(uint16(etypeID.AES128_CTS_HMAC_SHA1_96))
	data(keyOf("s3cret").KeyValue)
	for _, after := range []time.Duration{0, 0, life, renewable} {
		b.AddUint32(uint32(time.Now().Add(after).Unix()))
	}
	b.AddBytes(make([]byte, 5+4+4))
	tgt := sealedFor(grantor("R", "R"))
	sealed, err := tgt.Marshal()
	testtool.Must(t, err)
	data(sealed)
	data(nil)
	return b.BytesOrPanic()
}

// A fakeKDC is in memory, at the address live:88. Any other address hangs.
type fakeKDC struct {
	down             atomic.Bool
	dials, exchanges atomic.Int32
}

func (k *fakeKDC) dial(ctx context.Context, network, address string) (net.Conn, error) {
	if k.dials.Add(1); k.down.Load() || network != "tcp" || address != "live:88" {
		<-ctx.Done()
		return nil, ctx.Err()
	}
	near, far := net.Pipe()
	go func() {
		defer far.Close()
		var size uint32
		_ = binary.Read(far, binary.BigEndian, &size)
		request, _ := io.ReadAll(io.LimitReader(far, int64(size)))
		reply := k.answer(request)
		_, _ = far.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(reply))), reply...))
	}()
	return near, nil
}

func (k *fakeKDC) answer(request []byte) (reply []byte) {
	k.exchanges.Add(1)
	var login messages.ASReq
	var grant messages.TGSReq
	isLogin := login.Unmarshal(request) == nil
	body, usage := login.ReqBody, uint32(keyusage.AS_REP_ENCPART)
	if !isLogin && grant.Unmarshal(request) == nil {
		body, usage = grant.ReqBody, keyusage.TGS_REP_ENCPART_SESSION_KEY
	}
	service := principal{body.SName.PrincipalNameString(), body.Realm}
	if service.name == "kafka/unknown" {
		refusal := messages.NewKRBError(body.SName, body.Realm, errorcode.KDC_ERR_S_PRINCIPAL_UNKNOWN, "")
		reply, _ = refusal.Marshal()
		return reply
	}
	now := time.Now().UTC()
	part := messages.EncKDCRepPart{
		Key: keyOf("s3cret"), Nonce: body.Nonce, Flags: types.NewKrbFlags(), SRealm: service.realm, SName: body.SName,
		AuthTime: now, EndTime: now.Add(life), RenewTill: now.Add(24 * life),
	}
	plain, _ := part.Marshal()
	fields := messages.KDCRepFields{PVNO: 5, MsgType: msgtype.KRB_TGS_REP, CRealm: alice.realm, CName: alice.encoded(), Ticket: sealedFor(service)}
	fields.EncPart, _ = crypto.GetEncryptedData(plain, keyOf("s3cret"), usage, 1)
	if reply, _ = (&messages.TGSRep{KDCRepFields: fields}).Marshal(); isLogin {
		fields.MsgType = msgtype.KRB_AS_REP
		reply, _ = (&messages.ASRep{KDCRepFields: fields}).Marshal()
	}
	return reply
}

// zone knows the KDC, and the full name of one host.
type zone struct{}

func (zone) LookupSRV(_ context.Context, service, proto, name string) (string, []*net.SRV, error) {
	if service+proto+name != "kerberostcpR." {
		return "", nil, errors.New("no such host")
	}
	return "", []*net.SRV{{Target: "live", Port: 88}}, nil
}

func (zone) LookupHost(context.Context, string) ([]string, error) { return []string{"192.0.2.1"}, nil }

func (zone) LookupAddr(context.Context, string) ([]string, error) {
	return []string{"Short.Site.Test."}, nil
}

func clientOf(t *testing.T, l Login, kdcs string) (*Client, *fakeKDC) {
	t.Helper()
	kdc := &fakeKDC{}
	l.Service, l.Config = "kafka", certtest.File(t, "[realms]\nR = {\nkdc = "+kdcs+"\n}\n")
	c, err := New(l, Options{ReadFile: os.ReadFile, Dial: kdc.dial, Resolver: zone{}})
	testtool.Must(t, err)
	return c, kdc
}

func byKeytab(t *testing.T, secret string) Login {
	t.Helper()
	return Login{UseKeytab: true, Keytab: certtest.File(t, keytabOf(t, secret))}
}

// round connects to ten brokers at once.
func round(t *testing.T, c *Client) (took time.Duration, err error) {
	t.Helper()
	began, errs := time.Now(), make([]error, 10)
	var dials sync.WaitGroup
	for i := range errs {
		dials.Go(func() { _, _, errs[i] = c.Authenticate(t.Context(), string(rune('a'+i))+":9092") })
	}
	dials.Wait()
	return time.Since(began), errors.Join(errs...)
}

func wantRound(t *testing.T, c *Client, within time.Duration, problem string) {
	t.Helper()
	if took, err := round(t, c); took > within || (err == nil) != (problem == "") || err != nil && !strings.Contains(err.Error(), problem) {
		t.Fatalf("%v after %v, want %q within %v", err, took, problem, within)
	}
}

func wantCount(t *testing.T, count *atomic.Int32, least, most int32) {
	t.Helper()
	if got := count.Swap(0); got < least || got > most {
		t.Errorf("%d requests, want from %d to %d", got, least, most)
	}
}

func TestTicketsAreReplacedAtHalfTheirLifeAndOutlastAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, kdc := clientOf(t, byKeytab(t, "s3cret"), "live")
		for _, requests := range []int32{11, 0, 11} {
			wantRound(t, c, 0, "")
			wantCount(t, &kdc.exchanges, requests, requests)
			time.Sleep(life / 4)
		}

		kdc.down.Store(true)
		time.Sleep(life / 4)
		kdc.dials.Store(0)
		for range 60 {
			wantRound(t, c, patience, "")
			time.Sleep(2 * time.Second)
		}
		wantCount(t, &kdc.dials, 2, 30)
		time.Sleep(life / 2)
		wantRound(t, c, patience, "no KDC of R answers (live:88")
		time.Sleep(fetchTimeout)
		wantRound(t, c, 0, "no KDC of R answers")

		kdc.down.Store(false)
		time.Sleep(longestPause)
		wantRound(t, c, 0, "")
	})
}

func TestADeadKDCIsWaitedForOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c, _ := clientOf(t, byKeytab(t, "s3cret"), "dead live")
		wantRound(t, c, nextKDCAfter, "")
	})
}

func TestAWrongKeyIsSeldomTriedAndANewOneAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		login := byKeytab(t, "old")
		c, kdc := clientOf(t, login, "live")
		for range 60 {
			wantRound(t, c, 0, "export the keytab again")
			time.Sleep(10 * time.Second)
		}
		wantCount(t, &kdc.exchanges, 2, 4)
		certtest.Rewrite(t, login.Keytab, keytabOf(t, "s3cret"))
		wantRound(t, c, 0, "")
		certtest.Rewrite(t, login.Keytab, "\x05")
		wantRound(t, c, 0, "")
	})
}

func TestABrokersName(t *testing.T) {
	c, kdc := clientOf(t, byKeytab(t, "s3cret"), "") // so DNS names the KDC
	for host, want := range map[string]string{"SHORT": "short.site.test", "192.0.2.1": "short.site.test", "alias.site.test.": "alias.site.test"} {
		conversation, _, err := c.Authenticate(t.Context(), host+":9092")
		testtool.Must(t, err)
		if got := conversation.(*Conversation).Service(); got != "kafka/"+want+"@R" {
			t.Errorf("%s is %s", host, got)
		}
		if _, _, err := conversation.Challenge([]byte("\x05\x04\x01\xff\x00\x0c" + strings.Repeat("\x00", 26))); err == nil {
			t.Error("a broker without the key was believed")
		}
	}
	if _, _, err := c.Authenticate(t.Context(), "unknown:9092"); !errors.As(err, &UnknownServiceError{}) {
		t.Error(err)
	}
	kdc.exchanges.Store(0)
	wantRound(t, c, time.Minute, "") // one unknown broker holds up no other
	wantCount(t, &kdc.exchanges, 10, 10)
}

func TestACacheIsFollowedRenewedAndLetGo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		login := Login{UseCache: true, Cache: certtest.File(t, "")}
		c, kdc := clientOf(t, login, "live")
		wantRound(t, c, 0, "no ticket")
		certtest.Rewrite(t, login.Cache, cacheOf(t, 0))
		wantRound(t, c, 0, "")
		time.Sleep(life)
		wantRound(t, c, 0, "expired at")

		certtest.Rewrite(t, login.Cache, cacheOf(t, 24*life))
		wantRound(t, c, 0, "")
		kdc.exchanges.Store(0)
		time.Sleep(3*life + time.Minute)
		wantCount(t, &kdc.exchanges, 6, 6)
		wantRound(t, c, 0, "")

		synctest.Wait()
		held := weak.Make(c)
		runtime.GC()
		if held.Value() != nil {
			t.Error("a client that nobody uses is kept")
		}
		kdc.exchanges.Store(0)
		time.Sleep(life)
		wantCount(t, &kdc.exchanges, 0, 0)
	})
}
