package feedtest

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"unicode/utf8"
)

// Agent is a DogStatsD server. It fails the test for what the real one would drop in silence.
type Agent struct {
	// Address is for --dogstatsd-address.
	Address string

	tb               testing.TB
	network, place   string
	room             int
	conn             net.PacketConn
	reader           sync.WaitGroup
	metric, check    *regexp.Regexp
	header, trailers *regexp.Regexp

	mu       sync.Mutex
	messages []string
}

// NewAgent starts one on "udp" or "unixgram", until the test ends.
func NewAgent(tb testing.TB, network string) *Agent {
	const tags = `\|#[^|,\n]{1,200}(,[^|,\n]{1,200})*`
	a := &Agent{
		tb: tb, network: network, place: "127.0.0.1:0", room: 1432,
		metric:   regexp.MustCompile(`^[a-zA-Z][\w.]*:-?\d+(\.\d+)?\|(c|g|ms|h|s|d)` + tags + `$`),
		check:    regexp.MustCompile(`^_sc\|[\w.]+\|[0-3]` + tags + `\|m:[^|]+$`),
		header:   regexp.MustCompile(`^_e\{(\d+),(\d+)\}:`),
		trailers: regexp.MustCompile(`^(\|(d:\d+|k:[^|]{1,100}|s:\w+|t:(error|warning|info|success)))*` + tags + `$`),
	}
	if network == "unixgram" {
		// A test's own folder may be too long for a socket's path.
		folder, err := os.MkdirTemp("", "dsd") //nolint:usetesting // As above.
		if err != nil {
			tb.Fatal(err)
		}
		tb.Cleanup(func() { os.RemoveAll(folder) })
		a.place, a.room = filepath.Join(folder, "socket"), 8192
	}
	a.Up()
	if a.place, a.Address = a.conn.LocalAddr().String(), a.conn.LocalAddr().String(); network == "unixgram" {
		a.Address = "unix://" + a.place
	}
	tb.Cleanup(a.Down)
	return a
}

// Up opens the socket.
func (a *Agent) Up() {
	conn, err := net.ListenPacket(a.network, a.place)
	if err != nil {
		a.tb.Fatal(err)
	}
	if udp, ok := conn.(*net.UDPConn); ok {
		_ = udp.SetReadBuffer(4 << 20)
	}
	a.conn = conn
	a.reader.Go(func() {
		for buffer := make([]byte, 1<<16); ; {
			size, _, err := conn.ReadFrom(buffer)
			if errors.Is(err, net.ErrClosed) {
				return
			}
			a.take(string(buffer[:size]))
		}
	})
}

// Down closes the socket.
func (a *Agent) Down() {
	a.conn.Close()
	if a.reader.Wait(); a.network == "unixgram" {
		os.Remove(a.place)
	}
}

func (a *Agent) take(datagram string) {
	if len(datagram) > a.room || !utf8.ValidString(datagram) {
		a.tb.Errorf("a datagram of %d bytes is too long, or not UTF-8: %q", len(datagram), datagram)
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	for message := range strings.SplitSeq(datagram, "\n") {
		if !a.metric.MatchString(message) && !a.check.MatchString(message) && !a.isEvent(message) {
			a.tb.Errorf("the agent cannot parse %q", message)
		}
		a.messages = append(a.messages, message)
	}
}

func (a *Agent) isEvent(message string) bool {
	header := a.header.FindStringSubmatch(message)
	if header == nil {
		return false
	}
	title, _ := strconv.Atoi(header[1])
	text, _ := strconv.Atoi(header[2])
	rest := message[len(header[0]):]
	return title > 0 && text <= 4000 && len(rest) > title+text && rest[title] == '|' && a.trailers.MatchString(rest[title+1+text:])
}

// Messages gives those that hold a text.
func (a *Agent) Messages(text string) []string {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.messages), func(message string) bool { return !strings.Contains(message, text) })
}

// AwaitMessage waits for one that holds a text.
func (a *Agent) AwaitMessage(text string) string {
	a.tb.Helper()
	Await(a.tb, text+" at the agent", func() bool { return len(a.Messages(text)) > 0 })
	return a.Messages(text)[0]
}
