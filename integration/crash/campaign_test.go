package crash

import (
	"context"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"tend/integration/internal/rig"
)

// recovery is the phase of a start that follows a kill.
const recovery = "recovery"

// campaign is one test's kills.
type campaign struct {
	*testing.T
	random *rand.Rand
	// server is where downloads come from.
	server string
	phases map[string]*tally
	kills  int
}

// tally is what has happened in one phase.
type tally struct {
	// all and onHost are the most changes that it has made when it ran to its end.
	all, onHost int
	// midway counts the kills that left the host neither as it was nor as it should be, or with a temporary file.
	kills, midway int
	// littered counts those that left a temporary file, there or in the state folder.
	littered int
}

// campaignFor has live use one site after another, until the test has had its percentage
// of the kills, and each of the named phases has been hit midway.
func campaignFor(t *testing.T, percent int, phases []string, live func(*site)) {
	t.Parallel()
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		version, _ := strconv.Atoi(strings.TrimPrefix(r.URL.Path, "/"))
		fmt.Fprint(w, content(version))
	}))
	t.Cleanup(server.Close)
	c := &campaign{T: t, random: rand.New(rand.NewPCG(*seed, uint64(percent))), server: server.URL, phases: map[string]*tally{}}
	defer c.report()
	const spareSites = 50
	for spare := spareSites; c.kills*100 < *kills*percent || slices.ContainsFunc(phases, c.isUnhit); {
		if c.kills*100 >= *kills*percent {
			if spare--; spare < 0 {
				t.Fatal("the kills do not land inside the work")
			}
		}
		s := c.newSite()
		live(s)
		s.must(s.checkLog())
		s.discard()
	}
}

func (c *campaign) isUnhit(phase string) bool { return c.tallyOf(phase).midway == 0 }

func (c *campaign) tallyOf(phase string) *tally {
	if c.phases[phase] == nil {
		c.phases[phase] = &tally{}
	}
	return c.phases[phase]
}

func (c *campaign) report() {
	for _, phase := range slices.Sorted(maps.Keys(c.phases)) {
		t := c.phases[phase]
		c.Logf("%-12s %4d kills, %4d midway, %4d left a temporary file", phase, t.kills, t.midway, t.littered)
	}
}

func (c *campaign) must(err error) {
	c.Helper()
	if err != nil {
		c.Fatalf("with -crash.seed %d, after %d kills: %v", *seed, c.kills, err)
	}
}

func (c *campaign) oneIn(n int) bool { return c.random.IntN(n) == 0 }

// other draws a version that manages the host, and is not this one.
func (c *campaign) other(version int) int {
	for {
		if next := 1 + c.random.IntN(versions); next != version {
			return next
		}
	}
}

// momentIn lets a phase's first run end, to learn how long it is.
func (c *campaign) momentIn(t *tally) moment {
	if t.all == 0 {
		return moment{changes: math.MaxInt}
	}
	at := moment{changes: 1 + c.random.IntN(t.all)}
	if t.onHost > 0 && c.oneIn(2) {
		at = moment{changes: 1 + c.random.IntN(t.onHost), onHost: true}
	}
	if c.oneIn(3) {
		at.delay = time.Duration(c.random.Int64N(int64(time.Millisecond)))
	}
	return at
}

// attack calls begin, which starts the process or gives it work, and kills that at a random moment.
// A daemon has an await, which returns once its work is done. The process has ended when attack returns.
func (s *site) attack(phase string, begin func(), await func(context.Context) error) {
	s.Helper()
	t := s.tallyOf(phase)
	wire, err := newTripwire(s.root)
	s.must(err)
	defer wire.close()
	begin()
	victim := s.process.Process
	s.must(wire.aimAt(victim.Pid))

	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	awaited := make(chan error, 1)
	go func() {
		defer close(awaited)
		if await != nil {
			awaited <- await(ctx)
			_ = victim.Kill() // It may have been killed.
		}
	}()
	tripped, err := wire.follow(victim.Pid, s.momentIn(t))
	s.must(err)
	cancel()
	ending, awaitErr := s.wait(), <-awaited
	switch {
	case tripped && ending != nil:
		s.kills++
		s.judge(t)
		return
	case await == nil:
		s.must(ending)
		s.must(s.checkSettled())
		// What an apply has reported must outlast a power cut.
		s.last = s.want
	default:
		s.must(awaitErr)
	}
	t.all, t.onHost = max(t.all, wire.all), max(t.onHost, wire.onHost)
	// It is not counted, since the work was done first.
	s.judge(&tally{})
}

// judge checks what a kill has left, and counts it.
func (s *site) judge(t *tally) {
	s.Helper()
	if s.disk != nil {
		s.must(s.disk.cutPower([]int{afterJournal, atOnce}[s.random.IntN(2)]))
	}
	host, temporary, err := s.look()
	s.must(err)
	s.must(s.checkWhole(host))
	s.must(s.checkHistory())
	t.kills++
	if slices.ContainsFunc(temporary, s.isOnHost) || !maps.Equal(host, s.last) && !maps.Equal(host, s.want) {
		t.midway++
	}
	if len(temporary) > 0 {
		t.littered++
	}
	s.last = host
}

// awaitSettled is for a daemon. It gives up when ctx ends.
func (s *site) awaitSettled(ctx context.Context) error {
	return rig.WaitFor(func() error {
		if ctx.Err() != nil {
			return nil //nolint:nilerr // That ends the wait.
		}
		return s.checkSettled()
	})
}
