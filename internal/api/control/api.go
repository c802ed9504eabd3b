package control

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/http"
	"os/user"
	"strconv"
	"time"
)

// URL comes before the path of each request on the socket.
const URL = "http://tend"

type peerKey struct{}

func withPeer(ctx context.Context, conn net.Conn) context.Context {
	// The listener has let it in, so this has worked before.
	uid, _ := peerUID(conn.(*net.UnixConn))
	return context.WithValue(ctx, peerKey{}, strconv.Itoa(uid))
}

func userOf(r *http.Request) string {
	uid := r.Context().Value(peerKey{}).(string)
	if account, err := user.LookupId(uid); err == nil {
		return account.Username
	}
	return "uid" + uid
}

// Transport carries requests for the REST API to the daemon.
func (c Client) Transport() http.RoundTripper {
	return &http.Transport{ExpectContinueTimeout: 5 * time.Second, DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
		conn, err := c.dial(ctx, network, address)
		switch {
		case errors.Is(err, errImpostor):
			return nil, err
		case errors.Is(err, fs.ErrPermission):
			return nil, fmt.Errorf("permission denied: only its owner and root may use the daemon in %s", c.StateDir)
		case err != nil:
			return nil, fmt.Errorf("%w with the state folder %s", ErrNotRunning, c.StateDir)
		}
		return conn, nil
	}}
}
