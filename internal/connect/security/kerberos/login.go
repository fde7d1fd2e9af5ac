package kerberos

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	systemKeytab = "/etc/krb5.keytab"
	// nameTimeout leaves most of a fetch to the KDC.
	nameTimeout = 2 * time.Second
)

// A Login says who logs in, and with what. The cache comes before the keytab, as in Java.
type Login struct {
	// Principal may lack its realm. If it is empty, the cache's or the keytab's first one serves.
	Principal string
	// Service is the first part of the brokers' principals.
	Service string
	// Cache and Keytab are paths, which have defaults.
	UseCache, UseKeytab bool
	Cache, Keytab       string
	// Config lists krb5.conf files, as KRB5_CONFIG does.
	Config string
	// Realm and KDCs, with colons between them, overrule krb5.conf.
	Realm, KDCs string
}

// files are what a Login names, at one moment.
type files struct {
	digest    [sha256.Size]byte
	config    config
	cached    *ticket // nil, with cacheErr, if there is none
	cachePath string
	keys      keys
	// The errors are nil for a source that is not in use.
	configErr, cacheErr, keytabErr error
}

func (l Login) read(readFile func(string) ([]byte, error)) files {
	var f files
	read := func(path string) ([]byte, error) {
		data, err := readFile(path)
		f.digest = sha256.Sum256(append(f.digest[:], data...))
		return data, err
	}
	if f.config, f.configErr = readConfig(l.Config, read); f.configErr != nil {
		return f
	}
	if l.Realm != "" && l.KDCs != "" {
		f.config["libdefaults default_realm"] = []string{l.Realm}
		f.config["realms "+l.Realm+" kdc"] = splitKDCs(l.KDCs)
	}
	wanted := parsePrincipal(l.Principal, "")
	if l.UseCache {
		if f.cachePath, f.cacheErr = cachePath(l.Cache, f.config); f.cacheErr == nil {
			f.cached, f.cacheErr = readCache(f.cachePath, wanted, read)
		}
	}
	if l.UseKeytab {
		f.keys, f.keytabErr = readKeytab(cmp.Or(l.Keytab, f.config.first("libdefaults", "default_keytab_name"), systemKeytab), wanted, f.config, read)
	}
	return f
}

// splitKDCs takes a number for the port of the host before it.
func splitKDCs(list string) (kdcs []string) {
	for part := range strings.SplitSeq(list, ":") {
		if len(kdcs) > 0 && strings.Trim(part, "0123456789") == "" {
			kdcs[len(kdcs)-1] += ":" + part
		} else {
			kdcs = append(kdcs, part)
		}
	}
	return kdcs
}

func readCache(path string, wanted principal, read func(string) ([]byte, error)) (*ticket, error) {
	data, err := read(path)
	if err != nil {
		return nil, fmt.Errorf("no ticket: cannot read the ticket cache %q (%w): run kinit, or give rollcall a keytab", path, err)
	}
	tgt, err := parseCache(data)
	if err != nil {
		return nil, fmt.Errorf("no ticket: %q %w: run kinit", path, err)
	}
	if !wanted.covers(tgt.client) {
		return nil, fmt.Errorf("no ticket for %v: the one in %q is for %v", wanted, path, tgt.client)
	}
	return tgt, nil
}

func readKeytab(name string, wanted principal, c config, read func(string) ([]byte, error)) (keys, error) {
	path := name
	for _, kind := range []string{"FILE:", "file:", "WRFILE:"} {
		path = strings.TrimPrefix(path, kind)
	}
	data, err := read(path)
	if err != nil {
		return keys{}, fmt.Errorf("cannot read the keytab %q: %w", path, err)
	}
	found, err := parseKeytab(data, principal{wanted.name, cmp.Or(wanted.realm, c.first("libdefaults", "default_realm"))})
	if err != nil {
		found, err = parseKeytab(data, wanted)
	}
	if err != nil {
		return keys{}, fmt.Errorf("the keytab %q %w", path, err)
	}
	return found, nil
}

// grantingTicket returns the best that can be had, which may be the one held, and
// why there is no better. A cache's is renewed in memory: the file is kinit's.
func (k kdcs) grantingTicket(ctx context.Context, f files, held *ticket) (*ticket, error) {
	if client := f.keys.client; held != nil && f.cached == nil && client.name != "" && client != held.client {
		held = nil
	}
	if f.cached != nil && (held == nil || f.cached.end.After(held.end) || f.cached.valid() && f.cached.client != held.client) {
		held = f.cached
	}
	var better *ticket
	var err error
	switch {
	case held.fresh():
		return held, nil
	case f.keys.all != nil:
		better, err = k.logIn(ctx, f.keys)
	case held.renewable():
		better, err = k.renew(ctx, held)
	case held != nil && !held.valid() && f.cached != nil:
		err = fmt.Errorf("the ticket of %v in %q expired at %s: run kinit", held.client, f.cachePath, held.end.UTC().Format("2006-01-02 15:04:05 UTC"))
	default:
		err = cmp.Or(f.keytabErr, f.cacheErr)
	}
	return cmp.Or(better, held), err
}

// serviceTicket tries each name and realm that Java would.
func (k kdcs) serviceTicket(ctx context.Context, tgt *ticket, service, host string) (*ticket, error) {
	var first error
	for _, name := range k.namesOf(ctx, host) {
		realms := []string{k.config.realmOf(name), tgt.client.realm, k.config.first("libdefaults", "default_realm")}
		for i, realm := range realms {
			if realm == "" || slices.Contains(realms[:i], realm) {
				continue
			}
			t, err := k.ticketFor(ctx, tgt, principal{service + "/" + name, realm})
			if err == nil {
				return t, nil
			}
			if _, unknown := errors.AsType[UnknownServiceError](err); !unknown {
				return nil, err
			}
			first = cmp.Or(first, err)
		}
	}
	return nil, first
}

// namesOf puts first what Java would use: an address's name, or the full form of a short name.
func (k kdcs) namesOf(ctx context.Context, host string) []string {
	ctx, cancel := context.WithTimeout(ctx, nameTimeout)
	defer cancel()
	plain := func(name string) string { return strings.ToLower(strings.TrimSuffix(name, ".")) }
	host = plain(host)
	address, prefix := host, ""
	if net.ParseIP(host) == nil {
		if k.config.isOff("dns_canonicalize_hostname") {
			return []string{host}
		}
		addresses, _ := k.resolver.LookupHost(ctx, host) // without an answer, the host stands as it is
		address, prefix = cmp.Or(addresses...), host+"."
	}
	if names, _ := k.resolver.LookupAddr(ctx, address); len(names) > 0 && strings.HasPrefix(plain(names[0]), prefix) {
		return []string{plain(names[0]), host}
	}
	return []string{host}
}
