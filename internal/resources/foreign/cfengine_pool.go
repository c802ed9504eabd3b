package foreign

import (
	"context"
	"errors"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"tend/internal/host/child"
	"tend/internal/host/command"
	"tend/internal/model/value"
	"tend/resource"
)

const (
	// linger is how long a module is kept after its last promise. It outlasts several resyncs.
	linger = time.Hour
	// farewell is how long a module has to answer terminate.
	farewell = 3 * time.Second
)

// pool keeps one process for each promise module that is in use.
type pool struct {
	mu      sync.Mutex
	members map[string]*promiser
}

type promiser struct {
	child *child.Child
	// session is guarded by the child's turn.
	session *session
	// version is the stamp of the file that the process runs, or zero while none does.
	version atomic.Uint64
	// users and idle are guarded by the pool.
	users int
	idle  *time.Timer
}

// talk makes one exchange, as child.Talk does. A module whose file has another version is started anew.
func (p *pool) talk(ctx context.Context, argv []string, version uint64, secrets []string, talk func(*session) error) error {
	key := strings.Join(argv, "\x00")
	m := p.hold(key, argv)
	defer p.release(key, m)
	if m.version.Load() != version {
		m.terminate(ctx)
	}
	err := m.child.Talk(ctx, secrets, func(*child.Conn) error {
		m.version.Store(version)
		return talk(m.session)
	})
	if err != nil {
		m.version.Store(0)
	}
	return err
}

func (p *pool) hold(key string, argv []string) *promiser {
	p.mu.Lock()
	defer p.mu.Unlock()
	m := p.members[key]
	if m == nil {
		m = &promiser{}
		// Python must leave no cache in the program's folder.
		spec := command.Spec{Command: resource.Command{Argv: argv}, Env: map[string]string{"PYTHONDONTWRITEBYTECODE": "1"}}
		m.child = child.New(child.Config{
			Command: func() (command.Spec, error) { return spec, nil },
			Greet: func(conn *child.Conn) (err error) {
				m.session, err = greet(conn)
				return err
			},
			Log: slog.New(slog.DiscardHandler),
		})
		if p.members == nil {
			p.members = map[string]*promiser{}
		}
		p.members[key] = m
	}
	if m.users++; m.idle != nil {
		m.idle.Stop()
	}
	return m
}

func (p *pool) release(key string, m *promiser) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if m.users--; m.users > 0 || p.members[key] != m {
		return
	}
	m.idle = time.AfterFunc(linger, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if m.users == 0 && p.members[key] == m {
			delete(p.members, key)
			go m.dismiss()
		}
	})
}

// close returns once every process has ended.
func (p *pool) close() {
	var ending sync.WaitGroup
	defer ending.Wait()
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, m := range p.members {
		if m.idle != nil {
			m.idle.Stop()
		}
		ending.Go(m.dismiss)
	}
	clear(p.members)
}

func (m *promiser) dismiss() {
	m.terminate(context.Background())
	m.child.Stop()
}

// terminate ends the process, if there is one, however it answers.
func (m *promiser) terminate(ctx context.Context) {
	if m.version.Swap(0) == 0 {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, farewell)
	defer cancel()
	_ = m.child.Talk(ctx, nil, func(*child.Conn) error {
		_, err := m.session.exchange("terminate", value.Map(value.Field("log_level", value.Str("info"))))
		return errors.Join(errors.New("it was terminated"), err)
	})
}
