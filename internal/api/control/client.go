package control

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"net/http"
	"net/url"
	"os"
	"syscall"
	"time"

	"tend/internal/base/routine"
	"tend/internal/model/report"
)

const (
	// answerLimit is how long a daemon gets to answer, beyond any wait that it was asked for.
	answerLimit   = 30 * time.Second
	startInterval = 10 * time.Millisecond
)

// ErrNotRunning says that there is no daemon to ask.
var ErrNotRunning = errors.New("no daemon is running")

// Client talks to the daemon of a state folder.
type Client struct {
	StateDir string
	// Abridged has reports list only the resources that need attention.
	Abridged bool
}

// Status asks for the daemon's report.
func (c Client) Status(ctx context.Context) (report.Report, error) {
	return call[report.Report](ctx, c, http.MethodGet, c.statusPath(url.Values{}), nil, 0)
}

func (c Client) statusPath(query url.Values) string {
	if c.Abridged {
		query.Set("abridged", "true")
	}
	return statusRoute + "?" + query.Encode()
}

// AwaitConverged waits for the daemon to start and to converge. When the time is up it gives the report as it stands.
func (c Client) AwaitConverged(ctx context.Context, wait time.Duration) (report.Report, error) {
	deadline := time.Now().Add(wait)
	for {
		left := max(time.Until(deadline), 0).Truncate(time.Millisecond)
		status, err := call[report.Report](ctx, c, http.MethodGet, c.statusPath(url.Values{"wait": {left.String()}}), nil, left)
		if !errors.Is(err, ErrNotRunning) || left == 0 {
			return status, err
		}
		if !routine.Sleep(ctx, startInterval) {
			return status, err
		}
	}
}

// Confirm lets a held-back removal go ahead.
func (c Client) Confirm(ctx context.Context) (Confirmation, error) {
	return call[Confirmation](ctx, c, http.MethodPost, confirmRoute, nil, 0)
}

func call[T any](ctx context.Context, c Client, method, route string, content []byte, wait time.Duration) (body T, err error) {
	response, err := c.request(ctx, method, route, content, wait)
	if err != nil {
		return body, err
	}
	defer response.Body.Close()
	return body, json.NewDecoder(response.Body).Decode(&body)
}

func (c Client) request(ctx context.Context, method, route string, content []byte, wait time.Duration) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, URL+route, bytes.NewReader(content))
	if err != nil {
		return nil, err
	}
	client := http.Client{Timeout: wait + answerLimit, Transport: &http.Transport{DialContext: c.dial, DisableKeepAlives: true}}
	response, err := client.Do(request)
	switch {
	case errors.Is(err, errImpostor):
		return nil, errors.Unwrap(err)
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ECONNREFUSED):
		return nil, fmt.Errorf("%w with the state folder %s%s", ErrNotRunning, c.StateDir, lackOfRoom(c.StateDir))
	case errors.Is(err, fs.ErrPermission):
		return nil, fmt.Errorf("permission denied: only its owner and root may use the daemon in %s", c.StateDir)
	case os.IsTimeout(err) || err != nil && ctx.Err() != nil:
		return nil, fmt.Errorf("the daemon in %s does not answer: %w", c.StateDir, errors.Unwrap(err))
	case err != nil:
		return nil, fmt.Errorf("%w with the state folder %s, or it is another user's: %w", ErrNotRunning, c.StateDir, errors.Unwrap(err))
	}
	if response.StatusCode != http.StatusOK {
		defer response.Body.Close()
		words, _ := io.ReadAll(io.LimitReader(response.Body, 4096))
		if response.StatusCode == http.StatusConflict {
			return nil, errors.New(string(bytes.TrimSpace(words)))
		}
		return nil, fmt.Errorf("the daemon answered %s: %s", response.Status, words)
	}
	return response, nil
}

func (c Client) dial(ctx context.Context, _, _ string) (conn net.Conn, err error) {
	err = withSocket(c.StateDir, func(address string) error {
		conn, err = new(net.Dialer).DialContext(ctx, "unix", address)
		return err
	})
	if err != nil {
		return nil, err
	}
	if err := vetDaemon(conn.(*net.UnixConn), c.StateDir); err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
