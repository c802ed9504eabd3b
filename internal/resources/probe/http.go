package probe

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"

	"tend/internal/host/watch"
	"tend/resource"
)

func (s *spec) tryHTTP(ctx context.Context, env *resource.Env) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, s.HTTP, nil)
	if err != nil {
		return errors.Unwrap(err)
	}
	if err = s.get(request); err == nil || env.IsSecret("http") {
		return err
	}
	// A user, a password or a query may let one in.
	shown := url.URL{Scheme: request.URL.Scheme, Host: request.URL.Host, Path: request.URL.Path}
	return fmt.Errorf("GET %s: %w", &shown, err)
}

func (s *spec) get(request *http.Request) error {
	request.Header.Set("User-Agent", "tend-probe")
	for name, value := range s.Headers {
		request.Header.Set(name, value)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	client, err := s.client((&url.URL{Host: request.Host}).Hostname())
	if err != nil {
		return err
	}
	response, err := client.Do(request)
	if err != nil {
		// The outer error only repeats the URL.
		return rootCause(errors.Unwrap(err))
	}
	defer response.Body.Close()
	if !s.passes(response.StatusCode) {
		return fmt.Errorf("the status is %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	}
	if s.Match == "" {
		return nil
	}
	body, err := io.ReadAll(io.LimitReader(response.Body, longestBody))
	if err != nil {
		return fmt.Errorf("read the body: %w", rootCause(err))
	}
	return s.matchAgainst("the body", body)
}

func (s *spec) passes(status int) bool {
	if len(s.Status) > 0 {
		return slices.Contains(s.Status, status)
	}
	return status >= http.StatusOK && status < http.StatusBadRequest
}

// client is made for each try: a kept connection would hide a server that accepts no new ones.
func (s *spec) client(serverName string) (*http.Client, error) {
	config := &tls.Config{ServerName: serverName}
	if s.CAFile != "" {
		const largestBundle = 8 << 20
		pem, err := watch.ReadSettled(s.CAFile, largestBundle)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(pem) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", s.CAFile)
		}
	}
	return &http.Client{
		Transport:     &http.Transport{TLSClientConfig: config, DisableKeepAlives: true, TLSHandshakeTimeout: s.AttemptTimeout},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}, nil
}
