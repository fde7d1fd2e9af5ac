package security

import (
	"cmp"
	"crypto/ed25519"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"errors"
	"fmt"
	"math/big"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"software.sslmate.com/src/go-pkcs12"
)

// go-pkcs12 has every cipher that Java writes, but reads only a store of one key,
// or of none, under one password. So any other store is taken apart here, and
// each encrypted piece is handed to it as a store of that shape.

var (
	oidData        = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 7, 1}
	oidKeyBag      = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 1}
	oidShroudedBag = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 2}
	oidCertBag     = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 12, 10, 1, 3}
	oidX509        = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 22, 1}
	oidAlias       = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 9, 20}
	oidPBKDF2      = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 12}
	oidPBMAC1      = asn1.ObjectIdentifier{1, 2, 840, 113549, 1, 5, 14}
	oidHMACSHA256  = asn1.ObjectIdentifier{1, 2, 840, 113549, 2, 9}
)

// A bag has the shape of RFC 7292's SafeBag, CertBag and ContentInfo alike.
type bag struct {
	Type       asn1.ObjectIdentifier
	Value      asn1.RawValue `asn1:"tag:0,explicit"`
	Attributes []struct {
		Type   asn1.ObjectIdentifier
		Values asn1.RawValue
	} `asn1:"set,optional"`
}

type pfx struct {
	Version int
	Content bag
	MAC     asn1.RawValue `asn1:"optional"`
}

func newBag(kind asn1.ObjectIdentifier, value []byte) bag {
	return bag{Type: kind, Value: asn1.RawValue{Class: asn1.ClassContextSpecific, IsCompound: true, Bytes: value}}
}

func der(value any) []byte {
	encoded, _ := asn1.Marshal(value) // which fails only for a foreign type
	return encoded
}

func (b bag) octets() (octets []byte, err error) {
	_, err = asn1.Unmarshal(b.Value.Bytes, &octets)
	return octets, err
}

func (b bag) inner() (bags []bag, err error) {
	octets, err := b.octets()
	if err == nil {
		_, err = asn1.Unmarshal(octets, &bags)
	}
	return bags, err
}

func (b bag) alias() string {
	for _, attribute := range b.Attributes {
		var name asn1.RawValue
		if _, err := asn1.Unmarshal(attribute.Values.Bytes, &name); err == nil && attribute.Type.Equal(oidAlias) {
			alias, _ := unicode.UTF16(unicode.BigEndian, unicode.IgnoreBOM).NewDecoder().Bytes(name.Bytes) // which replaces what it cannot decode
			return strings.ToLower(string(alias))
		}
	}
	return ""
}

func openPKCS12(data []byte, l lock) (store, error) {
	password := cmp.Or(l.storePassword, l.keyPassword)
	certs, err := pkcs12.DecodeTrustStore(data, string(password))
	switch {
	case err == nil:
		return store{certs: certs}, nil
	case errors.Is(err, pkcs12.ErrIncorrectPassword) && password != "": // without one, Java too reads the store unchecked
		return store{}, errStorePassword
	}
	if key, first, others, err := pkcs12.DecodeChain(data, string(password)); err == nil {
		return store{certs: append([]*x509.Certificate{first}, others...), keys: []namedKey{{key: key}}}, nil
	}
	s, err := takeApart(data, password, l)
	if err != nil && !errors.Is(err, errStorePassword) && !errors.Is(err, errKeyPassword) {
		return store{}, fmt.Errorf("it is damaged, or PKCS12 of a rare kind (%w); convert it to PEM with: openssl pkcs12 -legacy -noenc -in STORE -out store.pem", err)
	}
	return s, err
}

var errStructure = errors.New("its structure is not DER")

// isRare is false for what a wrong password leaves behind.
func isRare(err error) bool {
	_, unknownCipher := errors.AsType[pkcs12.NotImplementedError](err)
	return unknownCipher || err != nil && strings.Contains(err.Error(), "x509: ")
}

func takeApart(data []byte, password Secret, l lock) (store, error) {
	var whole pfx
	_, err := asn1.Unmarshal(data, &whole)
	parts, partsErr := whole.Content.inner()
	if err != nil || partsErr != nil {
		return store{}, errStructure
	}
	var s store
	for _, part := range parts {
		if !part.Type.Equal(oidData) {
			opened, err := decrypt(part, oidKeyBag, password)
			if isRare(err) {
				return store{}, err
			} else if err != nil {
				return store{}, errStorePassword
			}
			s.certs = append(s.certs, opened.certs...)
			continue
		}
		bags, err := part.inner()
		if err != nil {
			return store{}, errStructure
		}
		for _, b := range bags {
			if err := s.addBag(b, l); err != nil {
				return store{}, err
			}
		}
	}
	return s, nil
}

func (s *store) addBag(b bag, l lock) error {
	switch {
	case b.Type.Equal(oidCertBag):
		var cert bag
		if _, err := asn1.Unmarshal(b.Value.Bytes, &cert); err != nil {
			return errStructure
		}
		raw, _ := cert.octets() // without them, it is no certificate
		s.addCert(raw)
	case l.certsOnly:
	case b.Type.Equal(oidKeyBag):
		key, err := x509.ParsePKCS8PrivateKey(b.Value.Bytes)
		s.keys = append(s.keys, namedKey{b.alias(), key})
		return err
	case b.Type.Equal(oidShroudedBag):
		key, err := unshroud(b.Value.Bytes, cmp.Or(l.keyPassword, l.storePassword))
		if err != nil && !isRare(err) {
			return errKeyPassword
		}
		s.keys = append(s.keys, namedKey{b.alias(), key.key})
		return err
	}
	return nil
}

// unshroud opens an EncryptedPrivateKeyInfo, which is also what an encrypted PEM key holds.
func unshroud(encrypted []byte, password Secret) (namedKey, error) {
	opened, err := decrypt(newBag(oidData, der(der([]bag{newBag(oidShroudedBag, encrypted)}))), oidCertBag, password)
	if err != nil {
		return namedKey{}, err
	}
	return opened.keys[0], nil
}

// decrypt puts a part beside a stand-in for what it lacks, a key or a certificate,
// and under a MAC, without which go-pkcs12 takes no password.
func decrypt(part bag, lacks asn1.ObjectIdentifier, password Secret) (store, error) {
	spare := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	standIn, err := x509.MarshalPKCS8PrivateKey(spare)
	if lacks.Equal(oidCertBag) {
		blank := &x509.Certificate{SerialNumber: big.NewInt(1)}
		standIn, err = x509.CreateCertificate(nil, blank, blank, spare.Public(), spare)
		standIn = der(newBag(oidX509, der(standIn)))
	}
	if err != nil {
		return store{}, err
	}
	content := der([]bag{part, newBag(oidData, der(der([]bag{newBag(lacks, standIn)})))})
	mac, err := macOf(content, password)
	if err != nil {
		return store{}, err
	}
	key, first, others, err := pkcs12.DecodeChain(der(pfx{3, newBag(oidData, der(content)), asn1.RawValue{FullBytes: mac}}), string(password))
	return store{certs: append([]*x509.Certificate{first}, others...), keys: []namedKey{{key: key}}}, err
}

// macOf is RFC 9579's. It protects nothing, since the store never leaves memory.
func macOf(content []byte, password Secret) ([]byte, error) {
	type algorithm = pkix.AlgorithmIdentifier
	with := func(id asn1.ObjectIdentifier, parameters ...any) algorithm {
		return algorithm{Algorithm: id, Parameters: asn1.RawValue{FullBytes: der(parameters)}}
	}
	const iterations = 1
	salt, hash := make([]byte, sha256.Size), algorithm{Algorithm: oidHMACSHA256}
	key, err := pbkdf2.Key(sha256.New, string(password), salt, iterations, sha256.Size)
	mac := hmac.New(sha256.New, key)
	mac.Write(content)
	scheme := with(oidPBMAC1, with(oidPBKDF2, salt, iterations, sha256.Size, hash), hash)
	return der([]any{[]any{scheme, mac.Sum(nil)}, salt}), err
}
