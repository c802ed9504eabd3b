package feeds

import (
	"context"
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"syscall"
	"time"

	"tend/internal/host/outbound"
)

const (
	largestUDP  = 1432
	largestUnix = 8192
	// datagramGap keeps a backlog from overflowing the agent's buffer, which UDP would not report.
	datagramGap = time.Millisecond
	writeLimit  = 5 * time.Second
)

// agent is the socket of a DogStatsD server.
type agent struct {
	network, address string
	// room is the size of the largest datagram.
	room int
}

func parseAgent(address string) (agent, error) {
	if path := strings.TrimPrefix(address, "unix://"); strings.HasPrefix(path, "/") {
		return agent{"unixgram", path, largestUnix}, nil
	}
	address = strings.TrimPrefix(address, "udp://")
	host, port, _ := net.SplitHostPort(address) // It gives no host with an error.
	if number, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || number == 0 {
		return agent{}, errors.New("it must be HOST:PORT, or unix:///PATH")
	}
	return agent{"udp", address, largestUDP}, nil
}

// write packs messages into datagrams, and says how many have gone.
// It connects anew each time, so that an agent that has restarted or moved is found.
func (a agent) write(ctx context.Context, messages []string) (written int, err error) {
	conn, err := (&net.Dialer{Timeout: writeLimit}).DialContext(ctx, a.network, a.address)
	if err != nil {
		return 0, a.unreachable(err)
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	for written < len(messages) {
		datagram, count := []byte(messages[written]), 1
		for ; written+count < len(messages) && len(datagram)+1+len(messages[written+count]) <= a.room; count++ {
			datagram = append(append(datagram, '\n'), messages[written+count]...)
		}
		if err = conn.SetWriteDeadline(time.Now().Add(writeLimit)); err == nil {
			_, err = conn.Write(datagram)
		}
		if err == nil && a.network == "udp" {
			time.Sleep(datagramGap)
			err = bounced(conn.(syscall.Conn))
		}
		if err != nil {
			return written, a.unreachable(err)
		}
		written += count
	}
	return written, nil
}

func (a agent) unreachable(err error) error {
	return fmt.Errorf("cannot reach the agent at %s: %w", a.address, outbound.Cause(err))
}

// bounced gives the error that ICMP has brought back for a datagram. On loopback it comes at once.
func bounced(conn syscall.Conn) error {
	raw, err := conn.SyscallConn()
	if err != nil {
		return err
	}
	var code int
	closed := raw.Control(func(fd uintptr) { code, err = syscall.GetsockoptInt(int(fd), syscall.SOL_SOCKET, syscall.SO_ERROR) })
	if code != 0 {
		return syscall.Errno(code)
	}
	return errors.Join(closed, err)
}
