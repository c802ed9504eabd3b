package locals

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/sys/unix"
)

var (
	seed   = flag.Uint64("locals.seed", 1, "the seed of the swaps in TestSwapsLendNoRights")
	rounds = flag.Int("locals.rounds", 60, "how many rounds each subject gets there")
)

// swapper is the user at work. Each swap is one renameat2, made with the user's own rights.
type swapper struct {
	*scene
	random *rand.Rand
	// spare is where it prepares what it swaps in, and own is the folder that is at home/d unless it is swapped out.
	home, own, spare int
	swaps            atomic.Int64
	stopped          atomic.Bool
}

func (s *scene) startSwapping(seed uint64) (w *swapper, stop func()) {
	w = &swapper{scene: s, random: rand.New(rand.NewPCG(seed, 0))}
	s.must(os.Mkdir(s.path("spare"), 0o755), os.Chown(s.path("spare"), intruder, intruder))
	for fd, name := range map[*int]string{&w.home: "home", &w.own: "home/d", &w.spare: "spare"} {
		var err error
		*fd, err = unix.Open(s.path(name), unix.O_RDONLY|unix.O_DIRECTORY|unix.O_CLOEXEC, 0)
		s.must(err)
	}
	done := make(chan struct{})
	go func() {
		defer close(done)
		// The thread ends with the goroutine, and its ids with it.
		runtime.LockOSThread()
		for !w.stopped.Load() {
			w.swapOnce()
		}
	}()
	return w, func() {
		w.stopped.Store(true)
		<-done
		s.must(unix.Close(w.home), unix.Close(w.own), unix.Close(w.spare))
	}
}

// swapOnce puts something in for a moment. Any call may fail, since tend is at work in the same place.
func (w *swapper) swapOnce() {
	folder, name, target := w.own, names()[w.random.IntN(len(names()))], ""
	switch w.random.IntN(4) {
	case 0:
		folder, name = w.home, "d"
	case 1:
		name, target = w.temporary(), []string{"f", "sub"}[w.random.IntN(2)]
	default:
		target = name
	}
	// A relative link would stay within the destination of an archive.
	relative := map[int]string{w.home: "../canary/", w.own: "../../canary/"}[folder] + target
	target = w.path("canary/" + target)
	if w.random.IntN(3) > 0 || unix.Linkat(unix.AT_FDCWD, target, w.spare, "x", 0) != nil {
		_ = unix.Symlinkat([]string{target, relative}[w.random.IntN(2)], w.spare, "x")
		if w.random.IntN(4) > 0 {
			_ = unix.Fchownat(w.spare, "x", intruder, intruder, unix.AT_SYMLINK_NOFOLLOW)
		}
	}
	_ = unix.Setfsuid(intruder)
	if unix.Renameat2(w.spare, "x", folder, name, unix.RENAME_EXCHANGE) == nil {
		w.swaps.Add(1)
		w.linger()
		_ = unix.Renameat2(w.spare, "x", folder, name, unix.RENAME_EXCHANGE)
	}
	_ = unix.Setfsuid(0)
	// If tend has replaced what was swapped in, this is tend's work.
	if unix.Unlinkat(w.spare, "x", 0) != nil {
		_ = unix.Renameat(w.spare, "x", w.spare, fmt.Sprint(w.swaps.Load()))
	}
	w.linger()
}

// linger spends from no time to about as long as a few calls of tend's take.
func (w *swapper) linger() {
	for range w.random.IntN(1 << w.random.IntN(8)) {
		_ = unix.Getppid()
	}
}

// temporary gives the name of a file that tend is about to put in place, if there is one.
func (w *swapper) temporary() string {
	listing := make([]byte, 1024)
	_, _ = unix.Seek(w.own, 0, 0)
	n, _ := unix.Getdents(w.own, listing)
	_, _, found := unix.ParseDirent(listing[:max(n, 0)], -1, nil)
	if at := slices.IndexFunc(found, func(name string) bool { return strings.HasPrefix(name, ".tend-") }); at >= 0 {
		return found[at]
	}
	return "f"
}

// race repeats a subject among swaps, until it has done harm or is enough. It gives the harm and the number of swaps.
func race(t *testing.T, subject subject, seed uint64, enough func(rounds int) bool) (harm []string, swaps int64) {
	t.Run(subject.name, func(t *testing.T) {
		s := newScene(t)
		round := subject.prepare(s)
		w, stop := s.startSwapping(seed)
		for n := 0; len(harm) == 0 && !enough(n); n++ {
			_ = round() // It may well be refused.
			harm = s.harm()
			s.told.Reset()
		}
		stop()
		harm, swaps = slices.Concat(harm, s.harm(), s.copies()), w.swaps.Load()
	})
	return harm, swaps
}

func TestSwapsLendNoRights(t *testing.T) {
	// The test's own process gets no flags.
	const variable = "LOCALS_SEED_AND_ROUNDS"
	seed, rounds := *seed, *rounds
	if _, err := fmt.Sscan(os.Getenv(variable), &seed, &rounds); err != nil {
		t.Setenv(variable, fmt.Sprint(seed, rounds))
	}
	if !isolate(t) {
		return
	}
	var total int64
	for _, subject := range subjects() {
		harm, swaps := race(t, subject, seed, func(done int) bool { return done >= rounds || subject.forks && done >= rounds/6 })
		if total += swaps; len(harm) > 0 {
			t.Errorf("%s, with seed %d: %s", subject.name, seed, strings.Join(harm, "; "))
		}
	}
	t.Logf("%d subjects, %d swaps", len(subjects()), total)
	for _, subject := range careless()[:2] {
		const patience = 5_000_000
		if harm, _ := race(t, subject, seed, func(done int) bool { return done == patience }); len(harm) == 0 {
			t.Errorf("a careless %s was not caught", subject.name)
		}
	}
}
