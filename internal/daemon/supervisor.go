package daemon

import (
	"context"
	"net"
	"os"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/engine"
)

// slowStart is how long systemd waits for a daemon that has yet to be let into its cluster.
const slowStart = 10 * time.Second

// supervisor speaks systemd's notify protocol. Without systemd it does nothing.
type supervisor struct {
	socket string
	// engine is nil while none runs. The watchdog is then fed unasked.
	engine atomic.Pointer[engine.Engine]
}

// supervised takes systemd's variables out of the environment, so that no child speaks for the daemon.
func supervised() (s *supervisor, stop func()) {
	s = &supervisor{socket: os.Getenv("NOTIFY_SOCKET")}
	micros, _ := strconv.ParseInt(os.Getenv("WATCHDOG_USEC"), 10, 64)
	if pid := os.Getenv("WATCHDOG_PID"); pid != "" && pid != strconv.Itoa(os.Getpid()) {
		micros = 0
	}
	for _, name := range []string{"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"} {
		os.Unsetenv(name)
	}
	ctx, cancel := context.WithCancel(context.Background())
	var feeding sync.WaitGroup
	if s.socket != "" && micros > 0 {
		feeding.Go(func() { s.feedWatchdog(ctx, time.Duration(micros)*time.Microsecond/3) })
	}
	return s, func() {
		cancel()
		feeding.Wait()
	}
}

func (s *supervisor) feedWatchdog(ctx context.Context, interval time.Duration) {
	ticks := time.NewTicker(interval)
	defer ticks.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticks.C:
		}
		if running := s.engine.Load(); running != nil && running.Reach(ctx) != nil {
			continue
		}
		s.say("WATCHDOG=1")
	}
}

// joining keeps a wait for the cluster, which has no end, from counting as a failed start.
func (s *supervisor) joining() (joined func() bool) {
	return time.AfterFunc(slowStart, func() { s.say("READY=1\nSTATUS=waiting to join its cluster") }).Stop
}

// say is best effort: a systemd that is not listening notices by itself.
func (s *supervisor) say(message string) {
	if s.socket == "" {
		return
	}
	if conn, err := net.Dial("unixgram", s.socket); err == nil {
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write([]byte(message))
		conn.Close()
	}
}
