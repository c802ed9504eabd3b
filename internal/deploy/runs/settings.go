package runs

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"
	"time"

	"tend/internal/base/lazy"
	"tend/internal/model/deploy"
	"tend/internal/model/fleet"
	"tend/internal/model/window"
)

const (
	defaultBake    = 30 * time.Second
	defaultSilence = 30 * time.Second
	defaultTimeout = 10 * time.Minute
	// defaultWarmUp spares a broken canary the whole of a timeout that is sized for installing packages.
	defaultWarmUp = 30 * time.Second
	// patience is how long a new trouble may last. The engine retries five times within it.
	patience = 10 * time.Second
	// planLimit is how long plans are awaited.
	planLimit = 2 * time.Minute
)

const (
	longestWait = 7 * 24 * time.Hour
	mostSizes   = 32
	mostWindows = 32
	mostText    = 2000
)

// pace is a rollout's settings, with the defaults filled in.
type pace struct {
	bake, timeout, silence time.Duration
	// warmUp is how long a probe may fail on a node that has just settled.
	warmUp time.Duration
	// sizes is empty for waves that double.
	sizes   []string
	windows []deploy.Window
}

func paceOf(r *record, settings deploy.Settings) pace {
	asked, usual := r.Rollout, settings.Rollout
	p := pace{bake: defaultBake, sizes: usual.Waves, windows: settings.Windows}
	if r.Reverts != 0 {
		p, usual.Bake = pace{sizes: []string{"100%"}}, nil
	}
	if bake := cmp.Or(asked.Bake, usual.Bake); bake != nil {
		p.bake = time.Duration(*bake)
	}
	if len(asked.Waves) > 0 {
		p.sizes = asked.Waves
	}
	timeout := time.Duration(cmp.Or(asked.Timeout, usual.Timeout))
	p.timeout, p.warmUp = cmp.Or(timeout, defaultTimeout), cmp.Or(timeout, defaultWarmUp)
	p.silence = cmp.Or(time.Duration(cmp.Or(r.Progress.Silence, asked.Silence, usual.Silence)), defaultSilence)
	return p
}

// size gives that of a wave, counted from zero, in a rollout to total nodes.
func (p pace) size(wave, total int) int {
	if len(p.sizes) == 0 {
		return 1 << min(wave, 20)
	}
	count, percent, _ := parseSize(p.sizes[min(wave, len(p.sizes)-1)])
	if percent {
		count = (total*count + 99) / 100
	}
	return max(count, 1)
}

func parseSize(text string) (count int, percent, ok bool) {
	digits, percent := strings.CutSuffix(text, "%")
	count, err := strconv.Atoi(digits)
	return count, percent, err == nil && count > 0 && (!percent || count <= 100)
}

// open tells whether a wave may begin, and if none may, when to look again.
func (p pace) open(now time.Time) (open bool, again time.Duration) {
	again = time.Minute
	for _, spec := range p.windows {
		if weekly, err := parseWindow(spec); err == nil {
			open, remaining := weekly.At(now)
			if open {
				return true, 0
			}
			again = min(again, remaining)
		}
	}
	return len(p.windows) == 0, again
}

// opensAt gives the first moment from now on at which a window is open.
func (p pace) opensAt(now time.Time) time.Time {
	// A change of the clocks may swallow one week's window.
	soonest := now.AddDate(0, 0, 15)
	for _, spec := range p.windows {
		weekly, err := parseWindow(spec)
		for at := now; err == nil && at.Before(soonest); {
			open, remaining := weekly.At(at)
			if open {
				soonest = at
			}
			at = at.Add(remaining)
		}
	}
	return soonest
}

func parseWindow(spec deploy.Window) (window.Window, error) {
	if strings.EqualFold(spec.Zone, "local") {
		return window.Window{}, fmt.Errorf("voters may differ on the zone %q; name one", spec.Zone)
	}
	zone, err := window.Zone(cmp.Or(spec.Zone, "UTC"))
	if err != nil {
		return window.Window{}, err
	}
	if len(spec.Days) == 0 {
		spec.Days = []string{window.EveryDay}
	}
	return window.Parse(spec.From, spec.To, spec.Days, zone)
}

func invalid(format string, args ...any) error {
	return fmt.Errorf("%w: %s", deploy.ErrInvalid, fmt.Sprintf(format, args...))
}

func conflict(format string, args ...any) error {
	return fmt.Errorf("%w: %s", deploy.ErrConflict, fmt.Sprintf(format, args...))
}

var (
	namePattern = lazy.Regexp(`^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`)
	keyPattern  = lazy.Regexp(`^[A-Za-z0-9_-]{0,64}$`)
)

// CheckEnvironment refuses what cannot be the name of an environment.
func CheckEnvironment(name string) error { return checkName("an environment", name) }

func checkName(what, name string) error {
	if !namePattern().MatchString(name) {
		return invalid("%.80q cannot name %s; use up to 63 letters, digits, dots, dashes and underscores, starting with a letter or digit", name, what)
	}
	return nil
}

func checkText(what, text string) error {
	if len(text) > mostText {
		return invalid("the %s has %d bytes, and the limit is %d", what, len(text), mostText)
	}
	return nil
}

func checkAct(act deploy.Act) error {
	return cmp.Or(checkText("name", act.By), checkText("reason", act.Reason))
}

// CheckRequest refuses what Submit would.
func CheckRequest(request deploy.Request) error {
	if !keyPattern().MatchString(request.Key) {
		return invalid("%.80q cannot be the key of a request; use up to 64 letters, digits, dashes and underscores", request.Key)
	}
	return cmp.Or(checkText("message", request.Message), checkText("commit", request.Commit), checkRollout(request.Rollout))
}

func checkRollout(rollout deploy.Rollout) error {
	if bake := rollout.Bake; bake != nil && (*bake < 0 || time.Duration(*bake) > longestWait) {
		return invalid("the bake time must be from zero to 7 days, not %v", time.Duration(*bake))
	}
	if len(rollout.Waves) > mostSizes {
		return invalid("%d sizes of waves are given, and the limit is %d; the last one repeats", len(rollout.Waves), mostSizes)
	}
	for _, size := range rollout.Waves {
		if _, _, ok := parseSize(size); !ok {
			return invalid(`%.40q is not the size of a wave; give a number of nodes such as "3", or a share from "1%%" to "100%%"`, size)
		}
	}
	return cmp.Or(checkWait("timeout", rollout.Timeout), checkWait("silence", rollout.Silence))
}

func checkWait(what string, wait fleet.Duration) error {
	if wait != 0 && (time.Duration(wait) < time.Second || time.Duration(wait) > longestWait) {
		return invalid("the %s must be from 1s to 7 days, not %s", what, wait)
	}
	return nil
}

func checkSettings(settings deploy.Settings) error {
	if len(settings.Windows) > mostWindows {
		return invalid("%d windows are given, and the limit is %d", len(settings.Windows), mostWindows)
	}
	for i, spec := range settings.Windows {
		if len(spec.Days) > 7 {
			return invalid("window %d lists more than 7 days", i+1)
		}
		if _, err := parseWindow(spec); err != nil {
			return invalid("window %d: %v", i+1, err)
		}
	}
	return checkRollout(settings.Rollout)
}
