package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

const (
	kafkaPort  = "9092"
	listenPort = "19308"
)

var (
	propertyName = regexp.MustCompile(`^(?i)bootstrap[._]servers\s*[=:]`)
	scheme       = regexp.MustCompile(`^[\w+.-]+://`)
	hostName     = regexp.MustCompile(`^[\w.-]*[A-Za-z][\w.-]*$`)
	digits       = regexp.MustCompile(`^\d+$`)
)

// Brokers are bootstrap addresses, each a host and a port.
type Brokers []string

// UnmarshalText reads a list as it comes from a console, a properties file or
// JSON. Like Kafka's own clients, it ignores a prefix such as SASL_SSL://.
func (b *Brokers) UnmarshalText(text []byte) error {
	list := propertyName.ReplaceAllString(string(text), "")
	if strings.Contains(list, "@") {
		return errors.New("takes no user name or password: use ROLLCALL_SASL_USERNAME and ROLLCALL_SASL_PASSWORD")
	}
	*b = nil
	for _, item := range strings.FieldsFunc(unbracket(list), isSeparator) {
		host, port, ok := splitAddress(item, kafkaPort)
		if !ok || host == "" || port == "0" {
			return fmt.Errorf("takes addresses such as kafka-1:9092,kafka-2:9092, not %q", item)
		}
		if address := net.JoinHostPort(host, port); !slices.Contains(*b, address) {
			*b = append(*b, address)
		}
	}
	return nil
}

func isSeparator(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`,;"'\`, r) }

// unbracket drops the brackets of a list, but not those of an IPv6 address.
func unbracket(list string) string {
	list = strings.TrimSpace(list)
	inner, opens := strings.CutPrefix(list, "[")
	first, _, _ := strings.Cut(inner, "]")
	if _, err := netip.ParseAddr(first); opens && err != nil {
		return strings.TrimSuffix(inner, "]")
	}
	return list
}

// Listen is an address to serve on.
type Listen string

// UnmarshalText takes a host, a port, or both.
func (l *Listen) UnmarshalText(text []byte) error {
	address := string(text)
	if digits.MatchString(address) {
		address = ":" + address
	}
	host, port, ok := splitAddress(address, listenPort)
	if !ok {
		return fmt.Errorf("takes an address such as :%s or 127.0.0.1:%[1]s, not %q", listenPort, text)
	}
	*l = Listen(net.JoinHostPort(host, port))
	return nil
}

// splitAddress allows an empty host and port 0, which only a listener can use.
func splitAddress(address, defaultPort string) (host, port string, ok bool) {
	address = strings.TrimSuffix(scheme.ReplaceAllString(address, ""), "/")
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host, port = strings.TrimSuffix(strings.TrimPrefix(address, "["), "]"), defaultPort
	}
	number, portErr := strconv.ParseUint(port, 10, 16)
	_, ipErr := netip.ParseAddr(host)
	ok = portErr == nil && (host == "" || ipErr == nil || hostName.MatchString(host))
	return host, strconv.FormatUint(number, 10), ok
}
