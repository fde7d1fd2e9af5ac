package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/jcmturner/gokrb5/v8/iana/nametype"
	"github.com/jcmturner/gokrb5/v8/keytab"
	"github.com/jcmturner/gokrb5/v8/messages"
	"github.com/jcmturner/gokrb5/v8/types"
	"golang.org/x/crypto/cryptobyte"
)

// A principal is name@realm, with slashes between the parts of the name.
type principal struct{ name, realm string }

func parsePrincipal(text, defaultRealm string) principal {
	if at := strings.LastIndexByte(text, '@'); at >= 0 {
		return principal{text[:at], text[at+1:]}
	}
	return principal{text, defaultRealm}
}

func (p principal) String() string { return strings.TrimSuffix(p.name+"@"+p.realm, "@") }

// covers lets an empty name or realm stand for any.
func (p principal) covers(other principal) bool {
	return (p.name == "" || p.name == other.name) && (p.realm == "" || p.realm == other.realm)
}

func (p principal) encoded() types.PrincipalName {
	kind := nametype.KRB_NT_PRINCIPAL
	if p.grants() != "" {
		kind = nametype.KRB_NT_SRV_INST
	}
	return types.NewPrincipalName(kind, p.name)
}

// grantor is the ticket-granting service of a realm, as another, or the same, knows it.
func grantor(of, knownTo string) principal { return principal{"krbtgt/" + of, knownTo} }

// grants is the realm whose tickets p grants, if it is such a service.
func (p principal) grants() string {
	if realm, ok := strings.CutPrefix(p.name, "krbtgt/"); ok {
		return realm
	}
	return ""
}

// A ticket does not change once it is made.
type ticket struct {
	client, service        principal
	sealed                 messages.Ticket
	key                    types.EncryptionKey
	start, end, renewUntil time.Time
}

func (t *ticket) valid() bool { return t != nil && time.Now().Before(t.end) }

// fresh is true for the first half of a ticket's life.
func (t *ticket) fresh() bool { return t != nil && time.Now().Before(t.halfway()) }

func (t *ticket) halfway() time.Time { return t.start.Add(t.end.Sub(t.start) / 2) }

func (t *ticket) renewable() bool { return t.valid() && t.renewUntil.After(t.end) }

// keys are one principal's, from a keytab, the latest version first.
type keys struct {
	client principal
	all    []types.EncryptionKey
}

func parseKeytab(data []byte, wanted principal) (keys, error) {
	table := keytab.New()
	if table.Unmarshal(data) != nil || len(table.Entries) == 0 { // whose error would quote the keys
		return keys{}, errors.New("is not a keytab, or is cut short")
	}
	var found keys
	var others []string
	versions := map[string]uint32{}
	for _, entry := range table.Entries {
		owner := principal{strings.Join(entry.Principal.Components, "/"), entry.Principal.Realm}
		if !wanted.covers(owner) {
			others = append(others, owner.String())
			continue
		}
		wanted, found.client, found.all = owner, owner, append(found.all, entry.Key)
		versions[string(entry.Key.KeyValue)] = entry.KVNO
	}
	if found.all == nil {
		return keys{}, fmt.Errorf("has no key for %v, only for %s", wanted, strings.Join(slices.Compact(slices.Sorted(slices.Values(others))), ", "))
	}
	slices.SortStableFunc(found.all, func(a, b types.EncryptionKey) int {
		return cmp.Compare(versions[string(b.KeyValue)], versions[string(a.KeyValue)])
	})
	return found, nil
}

func (k keys) ofType(etype int32) []types.EncryptionKey {
	return slices.DeleteFunc(slices.Clone(k.all), func(key types.EncryptionKey) bool { return key.KeyType != etype })
}

var cacheType = regexp.MustCompile(`^([A-Z]{2,}):`)

// cachePath looks where Java does, and then where MIT's tools do.
func cachePath(named string, c config) (string, error) {
	uid := strconv.Itoa(os.Getuid())
	if named == "" {
		named = "/tmp/krb5cc_" + uid
		if _, err := os.Stat(named); err != nil {
			named = cmp.Or(c.first("libdefaults", "default_ccache_name"), named)
		}
	}
	path := strings.NewReplacer("%{uid}", uid, "%{euid}", uid, "%{USERID}", uid, "%{TEMP}", os.TempDir()).Replace(strings.TrimPrefix(named, "FILE:"))
	if kind := cacheType.FindStringSubmatch(path); kind != nil {
		return "", fmt.Errorf("the ticket cache is of the type %s, and only a file can be read: export KRB5CCNAME=FILE:/tmp/krb5cc_%s, and run kinit", kind[1], uid)
	}
	return path, nil
}

// parseCache finds the ticket-granting ticket in versions 3 and 4 of MIT's
// format. gokrb5's reader panics on a file that kinit has half written.
func parseCache(data []byte) (*ticket, error) {
	r := cacheReader{String: data}
	version := r.number(2)
	switch version {
	case 0x504:
		r.take(r.number(2))
	case 0x503:
	default:
		return nil, errors.New("is not a ticket cache")
	}
	client := r.principal()
	var latest *ticket
	for !r.Empty() && !r.short {
		t, sealed := r.credential(version)
		if !r.short && t.client == client && t.service == grantor(client.realm, client.realm) && t.sealed.Unmarshal(sealed) == nil {
			latest = t
		}
	}
	if latest == nil {
		return nil, errors.New("holds no ticket-granting ticket")
	}
	return latest, nil
}

type cacheReader struct {
	cryptobyte.String
	short bool
}

func (r *cacheReader) take(size int) (data []byte) {
	r.short = r.short || !r.ReadBytes(&data, size)
	return data
}

func (r *cacheReader) number(size int) (n int) {
	for _, b := range r.take(size) {
		n = n<<8 | int(b)
	}
	return n
}

func (r *cacheReader) data() []byte { return r.take(r.number(4)) }

func (r *cacheReader) time() time.Time { return time.Unix(int64(r.number(4)), 0) }

func (r *cacheReader) principal() principal {
	r.take(4) // its type
	count, realm := r.number(4), r.data()
	var parts []string
	for ; count > 0 && !r.short; count-- {
		parts = append(parts, string(r.data()))
	}
	return principal{strings.Join(parts, "/"), string(realm)}
}

func (r *cacheReader) credential(version int) (t *ticket, sealed []byte) {
	t = &ticket{client: r.principal(), service: r.principal()}
	if version == 0x503 {
		r.take(2) // the key's type stands twice
	}
	t.key = types.EncryptionKey{KeyType: int32(r.number(2)), KeyValue: r.data()}
	authenticated := r.time()
	if t.start, t.end, t.renewUntil = r.time(), r.time(), r.time(); t.start.Before(authenticated) {
		t.start = authenticated
	}
	r.take(5)     // flags
	for range 2 { // addresses, and authorization data
		for count := r.number(4); count > 0 && !r.short; count-- {
			r.take(2)
			r.data()
		}
	}
	sealed = r.data()
	r.data() // a second ticket
	return t, sealed
}
