package fetch

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"tend/internal/base/routine"
	"tend/internal/host/safepath"
	"tend/resource"
)

const (
	maxRedirects = 10
	// stallLimit is how long a server may send nothing.
	stallLimit = time.Minute
	firstPause = 250 * time.Millisecond
	maxPause   = 30 * time.Second
)

// transient is a failure that another attempt may not meet.
type transient struct {
	error
	// after is how long the server asked us to wait.
	after time.Duration
}

// refusal is a redirect that is not followed.
type refusal string

func (r refusal) Error() string { return string(r) }

// retry repeats attempt while it fails in a transient way, with pauses that double.
func retry(ctx context.Context, env *resource.Env, retries int, attempt func() error) error {
	for pause := firstPause; ; pause, retries = min(2*pause, maxPause), retries-1 {
		err := attempt()
		failure, isTransient := errors.AsType[transient](err)
		if !isTransient || retries == 0 || ctx.Err() != nil {
			return withoutWriteNote(err)
		}
		env.Log.Info("trying the download again", "retries_left", retries)
		if !routine.Sleep(ctx, min(max(pause, failure.after), maxPause)) {
			return withoutWriteNote(err)
		}
	}
}

// fetchError is a failure on the way from the server, as opposed to one on the way to the disk.
type fetchError struct {
	address string
	cause   error
}

func (e fetchError) Error() string { return fmt.Sprintf("cannot fetch %s: %v", e.address, e.cause) }
func (e fetchError) Unwrap() error { return e.cause }

// withoutWriteNote drops the file layer's "cannot write" from what was no fault in writing.
func withoutWriteNote(err error) error {
	if failure, ok := errors.AsType[fetchError](err); ok {
		return failure
	}
	return err
}

// fetch makes one attempt, and gives the digest of what it wrote.
func (d *download) fetch(ctx context.Context, env *resource.Env, file io.Writer) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallLimit, func() { cancel(fmt.Errorf("the server sent nothing for %s", stallLimit)) })
	defer watchdog.Stop()
	failed := func(cause error) error { return fetchError{describeURL(env, d.URL), cause} }

	response, err := d.request(ctx)
	if err != nil {
		return "", failed(err)
	}
	defer response.Body.Close()
	want := d.declaredDigest()
	h := newHash(len(want))
	body := &watchedBody{Reader: response.Body, watchdog: watchdog}
	if _, err := io.Copy(io.MultiWriter(file, h), body); body.err != nil {
		return "", failed(transient{error: body.err})
	} else if err != nil {
		return "", err
	}
	if got := hexSum(h); want != "" && got != want {
		return "", failed(fmt.Errorf("its checksum is %s, not the declared %s", got, want))
	}
	return hexSum(h), nil
}

// watchedBody holds the watchdog off while data comes, and keeps the server's failures apart from the disk's.
type watchedBody struct {
	io.Reader
	watchdog *time.Timer
	err      error
}

func (b *watchedBody) Read(buffer []byte) (int, error) {
	b.watchdog.Reset(stallLimit)
	n, err := b.Reader.Read(buffer)
	if err != io.EOF {
		b.err = err
	}
	return n, err
}

// request gives a response whose status is 200.
func (d *download) request(ctx context.Context) (*http.Response, error) {
	client, err := d.client()
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, d.URL, nil)
	if err != nil {
		return nil, errors.New("the URL is malformed")
	}
	request.Header.Set("User-Agent", "tend")
	for name, text := range d.Headers {
		request.Header.Set(name, text)
	}
	if host := request.Header.Get("Host"); host != "" {
		request.Host = host
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, classify(err)
	}
	if response.StatusCode == http.StatusOK {
		return response, nil
	}
	response.Body.Close()
	err = fmt.Errorf("the server answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
	if code := response.StatusCode; code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || code == http.StatusRequestTimeout {
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After")) // a date, or nothing, leaves our own pause
		return nil, transient{err, time.Duration(seconds) * time.Second}
	}
	return nil, err
}

// classify drops the URL from a client's error, and marks it transient unless it would only come again.
func classify(err error) error {
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if _, refused := errors.AsType[refusal](err); refused || untrusted {
		return err
	}
	return transient{error: err}
}

func (d *download) client() (*http.Client, error) {
	// With compression, a .gz that is served as gzip-encoded would arrive unpacked.
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableCompression: true, DisableKeepAlives: true}
	if d.Proxy != nil {
		transport.Proxy = nil
		if proxy, err := url.Parse(*d.Proxy); err == nil && *d.Proxy != "" {
			transport.Proxy = http.ProxyURL(proxy)
		}
	}
	if d.CAFile != "" {
		text, err := readBundle(d.CAFile)
		if err != nil {
			return nil, fmt.Errorf("ca_file: %w", err)
		}
		transport.TLSClientConfig = &tls.Config{RootCAs: x509.NewCertPool()}
		if !transport.TLSClientConfig.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("ca_file: %s holds no PEM certificate", d.CAFile)
		}
	}
	return &http.Client{Transport: transport, CheckRedirect: d.checkRedirect}, nil
}

func (d *download) checkRedirect(next *http.Request, earlier []*http.Request) error {
	first := earlier[0].URL
	switch {
	case len(earlier) > maxRedirects:
		return refusal(fmt.Sprintf("it is redirected more than %d times", maxRedirects))
	case first.Scheme == "https" && next.URL.Scheme != "https" && d.Checksum == "":
		return refusal("it is redirected from https to plain http, which is followed only with a checksum")
	}
	next.Header.Del("Referer") // it would pass the query on
	if next.URL.Scheme != first.Scheme || next.URL.Host != first.Host {
		for name := range d.Headers {
			next.Header.Del(name)
		}
	} else if next.URL.User == nil {
		next.URL.User = first.User
	}
	return nil
}

func readBundle(path string) ([]byte, error) {
	const largest = 16 << 20
	file, err := safepath.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, largest))
}
