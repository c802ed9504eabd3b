// Package supervisor speaks systemd's notify protocol. Without systemd it does nothing.
package supervisor

import (
	"context"
	"net"
	"os"
	"strconv"
	"sync/atomic"
	"time"

	"tend/internal/base/routine"
	"tend/internal/engine"
)

// slowStart is how long systemd waits for a daemon that has yet to be let into its cluster.
const slowStart = 10 * time.Second

// Supervisor is the systemd that started this process, if one did.
type Supervisor struct {
	socket string
	// engine is nil while none runs. The watchdog is then fed unasked.
	engine atomic.Pointer[engine.Engine]
}

// Find takes systemd's variables out of the environment, so that no child speaks for the daemon.
func Find() (s *Supervisor, stop func()) {
	s = &Supervisor{socket: os.Getenv("NOTIFY_SOCKET")}
	micros, _ := strconv.ParseInt(os.Getenv("WATCHDOG_USEC"), 10, 64)
	if pid := os.Getenv("WATCHDOG_PID"); pid != "" && pid != strconv.Itoa(os.Getpid()) {
		micros = 0
	}
	for _, name := range []string{"NOTIFY_SOCKET", "WATCHDOG_USEC", "WATCHDOG_PID"} {
		os.Unsetenv(name)
	}
	if s.socket == "" || micros <= 0 {
		return s, func() {}
	}
	return s, routine.Start(context.Background(), func(ctx context.Context) { s.feedWatchdog(ctx, time.Duration(micros)*time.Microsecond/3) })
}

// Vouch has the watchdog fed only while an engine answers. With nil it is fed unasked again.
func (s *Supervisor) Vouch(running *engine.Engine) { s.engine.Store(running) }

func (s *Supervisor) feedWatchdog(ctx context.Context, interval time.Duration) {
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
		s.Say("WATCHDOG=1")
	}
}

// Joining keeps a wait for the cluster, which has no end, from counting as a failed start.
func (s *Supervisor) Joining() (joined func() bool) {
	return time.AfterFunc(slowStart, func() { s.Say("READY=1\nSTATUS=waiting to join its cluster") }).Stop
}

// Say is best effort: a systemd that is not listening notices by itself.
func (s *Supervisor) Say(message string) {
	if s.socket == "" {
		return
	}
	if conn, err := net.Dial("unixgram", s.socket); err == nil {
		_ = conn.SetDeadline(time.Now().Add(time.Second))
		_, _ = conn.Write([]byte(message))
		conn.Close()
	}
}
