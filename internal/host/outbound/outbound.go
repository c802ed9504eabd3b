// Package outbound makes HTTP requests that carry credentials. It follows no
// redirect, and its errors show neither a URL's path nor what was sent.
package outbound

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

// NoProxy, as a Route's proxy, overrides the environment's.
const NoProxy = "none"

const (
	connectLimit  = 10 * time.Second
	requestLimit  = time.Minute
	longestAnswer = 1 << 20
)

// Route says how a server is reached.
type Route struct {
	// CA, if set, is a PEM file of the certificates to trust, in place of the system's.
	CA string
	// Proxy is a URL, or NoProxy. By default it comes from HTTPS_PROXY, HTTP_PROXY and NO_PROXY.
	Proxy string
}

// Client makes a client that takes the route.
func (r Route) Client() (*http.Client, error) {
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment, DialContext: (&net.Dialer{Timeout: connectLimit}).DialContext,
		TLSHandshakeTimeout: connectLimit, IdleConnTimeout: 50 * time.Second,
	}
	switch r.Proxy {
	case "":
	case NoProxy:
		transport.Proxy = nil
	default:
		proxy, err := parse(r.Proxy, "http", "https", "socks5")
		if err != nil {
			return nil, fmt.Errorf("the proxy: %w", err)
		}
		transport.Proxy = http.ProxyURL(proxy)
	}
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	client := &http.Client{Transport: transport, CheckRedirect: stay, Timeout: requestLimit}
	if r.CA != "" {
		client.Transport = &trusting{file: r.CA, model: transport}
	}
	return client, nil
}

// ParseURL takes a server's address. Its errors do not repeat it.
func ParseURL(text string) (*url.URL, error) { return parse(text, "https", "http") }

func parse(text string, schemes ...string) (*url.URL, error) {
	address, err := url.Parse(text)
	switch {
	case err != nil || !slices.Contains(schemes, address.Scheme) || address.Hostname() == "" || address.Port() != "" && !isPort(address.Port()):
		return nil, fmt.Errorf("it must be a URL such as %s://host:port", schemes[0])
	case address.User != nil:
		return nil, errors.New("the URL must not hold a user or password, since other users can read a command line")
	}
	return address, nil
}

func isPort(text string) bool {
	number, err := strconv.ParseUint(text, 10, 16)
	return err == nil && number > 0
}

// Answer is what a server said.
type Answer struct {
	Status int
	Header http.Header
	Body   []byte
}

// OK reports whether the status is one of success.
func (a Answer) OK() bool { return a.Status/100 == 2 }

// String names the status.
func (a Answer) String() string {
	text := fmt.Sprintf("HTTP %d %s", a.Status, http.StatusText(a.Status))
	if a.Status/100 == 3 {
		text += ", and tend follows no redirect"
	}
	return text
}

// Do makes a request, and reads the answer. An error shows none of the credentials.
func Do(client *http.Client, request *http.Request, credentials ...string) (Answer, error) {
	request.Header.Set("User-Agent", "tend")
	response, err := client.Do(request)
	if err != nil {
		return Answer{}, unreachable(request.URL.Host, err, credentials)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, longestAnswer))
	if err != nil {
		return Answer{}, unreachable(request.URL.Host, err, credentials)
	}
	return Answer{response.StatusCode, response.Header, body}, nil
}

type transportError struct {
	text  string
	cause error
}

func (e *transportError) Error() string { return e.text }
func (e *transportError) Unwrap() error { return e.cause }

func unreachable(host string, err error, credentials []string) error {
	return &transportError{"cannot reach " + host + ": " + Excerpt(Cause(err).Error(), credentials...), err}
}

// Cause drops a failure's URL, and its local port, which would make the same fault read differently each time.
func Cause(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	if lookup, ok := errors.AsType[*net.DNSError](err); ok {
		if lookup.IsNotFound {
			return fmt.Errorf("no host is named %s", lookup.Name)
		}
		return fmt.Errorf("DNS gives no answer for %s", lookup.Name)
	}
	if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Source != nil {
		return failure.Err
	}
	return err
}
